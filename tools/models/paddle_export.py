"""Has Paddle write each case and each network as a model, with its inputs and its own results.

One that Paddle cannot write or run gets no expected.npz, and its log.txt tells why.
"""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import paddle

from tools.models import samples
from tools.models.paddle_cases import CASES, Case
from tools.models.paddle_networks import NETWORKS

Writers = dict[Path, Callable[[Path], None]]


def write_case(case: Case, open_sizes: bool, folder: Path) -> None:
    (folder / "call.txt").write_text(f"{case.name} {case.settings}")
    paddle.enable_static()
    program, startup = paddle.static.Program(), paddle.static.Program()
    arrays = {f"x{index}": array for index, array in enumerate(case.inputs)}
    with paddle.static.program_guard(program, startup):
        inputs = []
        for name, array in arrays.items():
            # The lengths of integer vectors are ranks more often than sizes.
            is_open = open_sizes and (array.ndim > 1 or array.dtype.kind == "f")
            shape = [None] * array.ndim if is_open else array.shape
            inputs.append(paddle.static.data(name, shape, array.dtype.name))
        outputs = paddle.utils.flatten(case.call(*inputs, **case.settings))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    prefix = str(folder / "model")
    paddle.static.save_inference_model(prefix, inputs, outputs, executor, program=program)

    saved, names, fetches = paddle.static.load_inference_model(prefix, executor)
    feeds = {name: arrays[name] for name in names}
    samples.save(folder / "inputs_0", feeds)
    np.savez(folder / "expected.npz", *executor.run(saved, feeds, fetches))


def write_network(name: str, folder: Path) -> None:
    (folder / "call.txt").write_text("paddle.jit.save")
    paddle.disable_static()
    make, x, shape = NETWORKS[name]
    network = make()
    network.eval()
    outputs = paddle.utils.flatten(network(paddle.to_tensor(x)))
    inputs = [paddle.static.InputSpec(shape, x.dtype.name, "x")]
    paddle.jit.save(paddle.jit.to_static(network, inputs, full_graph=True), str(folder / "model"))
    samples.save(folder / "inputs_0", {"x": x})
    np.savez(folder / "expected.npz", *(output.numpy() for output in outputs))


def write_remaining(writers: Writers) -> None:
    for folder, write in writers.items():
        if not folder.exists():
            folder.mkdir()
            with (folder / "log.txt").open("w") as log:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(log.fileno(), stream.fileno())
            paddle.seed(0)
            write(folder)


def main(root: Path) -> None:
    warnings.simplefilter("ignore")
    writers: Writers = {root / name: partial(write_network, name) for name in NETWORKS}
    for number, case in enumerate(CASES):
        writers[root / f"{number}-{case.name}-fixed"] = partial(write_case, case, False)
        writers[root / f"{number}-{case.name}-open"] = partial(write_case, case, True)
    # A model that fails ends its process, and a new one goes on.
    while not all(folder.exists() for folder in writers):
        context = multiprocessing.get_context("fork")
        process = context.Process(target=write_remaining, args=[writers])
        process.start()
        process.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
