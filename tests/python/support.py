"""Small programs, and a way to run a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import weir

ROOT = Path(__file__).resolve().parents[2]

W = np.float32([[1, -2, 0.5], [3, -4, 0.25]])
X = np.float32([[1, 10], [-1, 2]])


def dense(**attrs):
    """y = relu(h), where h = x @ W."""
    builder = weir.Builder()
    x = builder.input("x", "float32", ["batch", 2])
    builder.append("matmul", [x, builder.parameter("w", W)], "h", name="fc", **attrs)
    builder.output(*builder.append("relu", "h", "y", name="act"))
    return builder.build()


def unary(type, dtype=None, **attrs):
    builder = weir.Builder()
    builder.output(builder.call(type, builder.input("x", dtype), **attrs))
    return builder.build()


def counter():
    """Adds the weight `step` to `start` until it reaches `limit`, which may be never."""
    builder = weir.Builder()
    start, limit = (builder.input(name, "float64", []) for name in ("start", "limit"))
    step = builder.parameter("step", 1.0)

    def body(count):
        following = builder.call("add", count, step)
        return builder.call("less", following, limit), following

    builder.output(*builder.while_(builder.call("less", start, limit), start, body))
    return builder.build()


FOREVER = {"start": 0.0, "limit": np.inf}


def line_trainer(**options):
    """Fits y = x @ w, from zeros, to the slopes 2 and -3."""
    program = weir.Program()
    block = program.global_block()
    block.add_input("x", "float32", ["batch", 2])
    program.add_persistable("w", np.zeros((2, 1), np.float32))
    block.append_op("matmul", ["x", "w"], ["y"])
    block.set_outputs(["y"])
    x = np.random.default_rng(0).standard_normal((64, 2), dtype=np.float32)
    defaults = {"loss": "mse", "optimizer": "sgd", "learning_rate": 0.1, "batch_size": 16}
    return weir.Trainer(program, {"x": x}, x @ np.float32([[2], [-3]]), **defaults | options)


def python(*arguments, **variables):
    path = os.pathsep.join([str(Path(weir.__file__).parents[1]), str(Path(__file__).parent)])
    return subprocess.run(
        [sys.executable, "-B", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, **variables},
        capture_output=True,
        text=True,
        check=False,
    )


def output_of(script, **variables):
    result = python("-c", textwrap.dedent(script), **variables)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
