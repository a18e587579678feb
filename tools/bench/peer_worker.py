"""Runs one model on one peer, in a process of its own. The options are those of `weir`."""

import argparse
import json
import sys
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

# The PyTorch original, beside a model that has one.
NETWORK_FILE = "network.pt"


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


def import_openvino() -> Load:
    # Where it cannot import this module, OpenVINO reports nothing to its makers.
    blocked: dict[str, Any] = {"openvino_telemetry": None}
    sys.modules.update(blocked)
    import openvino

    def load(model: Path, threads: int, optimize: bool) -> Run:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "KV_CACHE_PRECISION": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Or it would leave out the second thread of each core, which the others use.
            "ENABLE_HYPER_THREADING": True,
        }
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        return lambda inputs: list(
            request.infer(inputs, share_inputs=True, share_outputs=True).values()
        )

    return load


def as_arrays(outputs: Any) -> list[Array]:
    """Takes a PyTorch tensor, or a tuple of them."""
    return [each.numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs])]


def import_torch() -> Load:
    import torch

    def load(model: Path, threads: int, optimize: bool) -> Run:
        torch.set_num_threads(threads)
        network, names = torch.load(model.with_name(NETWORK_FILE), weights_only=False)
        # The layout that PyTorch recommends for convolutions on the CPU.
        network.to(memory_format=torch.channels_last)

        def run(inputs: dict[str, Array]) -> list[Array]:
            with torch.inference_mode():
                return as_arrays(network(*(torch.from_numpy(inputs[name]) for name in names)))

        return run

    return load


# By package name. A new peer needs an entry here and its package in environment.yml.
PEERS: dict[str, Callable[[], Load]] = {
    "onnxruntime": import_onnxruntime,
    "openvino": import_openvino,
    "torch": import_torch,
}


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
