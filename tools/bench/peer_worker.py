"""Runs one model on one peer, in a process of its own. The options are those of `weir`."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[Any]
Run = Callable[[dict[str, Array]], list[Array]]
# Takes the model, the thread count, and whether to optimise.
Load = Callable[[Path, int, bool], Run]


def import_onnxruntime() -> Load:
    import onnxruntime

    def load(model: Path, threads: int, optimize: bool) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return lambda inputs: list(session.run(None, inputs))

    return load


# By package name. A new peer needs an entry here and its package in environment.yml.
PEERS: dict[str, Callable[[], Load]] = {"onnxruntime": import_onnxruntime}


def peak_memory_bytes() -> int:
    """Returns VmHWM. ru_maxrss would not do: it starts from the parent's size."""
    _, _, rest = Path("/proc/self/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    result = work()
    return result, (time.perf_counter() - start) * 1000


def main(peers: dict[str, Callable[[], Load]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("command", choices=["run", "bench"])
    parser.add_argument("model", type=Path)
    parser.add_argument("--input", action="append", default=[], metavar="NAME=FILE")
    for option in ("--threads", "--opt-level", "--runs", "--warmup"):
        parser.add_argument(option, type=int, default=1)
    parser.add_argument("--output-dir", type=Path)
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()

    # Python and NumPy are not the peer's, so their memory is not charged to it.
    interpreter_bytes = peak_memory_bytes()
    load = peers[args.peer]()
    inputs = {name: np.load(file) for name, file in (text.split("=", 1) for text in args.input)}
    run, load_ms = timed(lambda: load(args.model, args.threads, args.opt_level > 0))
    outputs, first_run_ms = timed(lambda: run(inputs))

    if args.command == "run":
        for index, output in enumerate(outputs):
            np.save(args.output_dir / f"output_{index}.npy", output)
        return

    del outputs
    for _ in range(args.warmup):
        run(inputs)
    times = [timed(lambda: run(inputs))[1] for _ in range(args.runs)]
    report = {
        "peak_memory_bytes": peak_memory_bytes() - interpreter_bytes,
        "median_ms": float(np.median(times)),
        "min_ms": min(times),
        "p99_ms": float(np.percentile(times, 99)),
        "load_ms": load_ms,
        "first_run_ms": first_run_ms,
    }
    args.json.write_text(json.dumps(report))


if __name__ == "__main__":
    main(PEERS)
