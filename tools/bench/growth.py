"""Measures how loading and the first run grow with the number of ops."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tools.bench.cases import Job
from tools.bench.engine import Engine

SIZES = (10_000, 100_000)
WIDTH = 4


def vector(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", WIDTH])


@dataclass
class Graph:
    """An ONNX graph in the making."""

    prefix: str = "v"
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: list[onnx.TensorProto] = field(default_factory=list)

    def call(self, op_type: str, *inputs: str, **attributes: onnx.GraphProto | int) -> str:
        output = f"{self.prefix}{len(self.nodes)}"
        node = helper.make_node(op_type, inputs, [output])
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        self.nodes.append(node)
        return output

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        values = np.random.default_rng(len(self.weights)).normal(size=shape)
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def finish(self, inputs: list[str], outputs: list[str]) -> onnx.GraphProto:
        ends = [vector(name) for name in inputs], [vector(name) for name in outputs]
        return helper.make_graph(self.nodes, self.prefix, *ends, self.weights)


def chain(graph: Graph, ops: int) -> list[str]:
    x = "x"
    for _ in range(ops // 2):
        x = graph.call("Neg", graph.call("Tanh", x))
    return [x]


def layers(graph: Graph, ops: int) -> list[str]:
    x = "x"
    for _ in range(ops // 4):
        y = graph.call("MatMul", x, graph.weight(WIDTH, WIDTH))
        x = graph.call("Tanh", graph.call("Add", graph.call("Add", y, graph.weight(WIDTH)), x))
    return [x]


def reshapes(graph: Graph, ops: int) -> list[str]:
    x = "x"
    for _ in range(ops // 4):
        flat = graph.call("Tanh", graph.call("Flatten", x, axis=0))
        x = graph.call("Reshape", flat, graph.call("Shape", x))
    return [x]


def fan_in(graph: Graph, ops: int) -> list[str]:
    parts = [graph.call("Mul", "x", graph.weight(WIDTH)) for _ in range(ops)]
    return [graph.call("Concat", *parts, axis=0), graph.call("Sum", *parts)]


def outputs(graph: Graph, ops: int) -> list[str]:
    return [graph.call("Tanh", "x") for _ in range(ops)]


def branches(graph: Graph, ops: int) -> list[str]:
    x = "x"
    condition = graph.call("Less", graph.call("ReduceSum", x), graph.weight())
    for index in range(ops // 3):
        sides = {}
        for side, op_type in (("then_branch", "Tanh"), ("else_branch", "Neg")):
            block = Graph(f"{side}{index}_")
            sides[side] = block.finish([], [block.call(op_type, x)])
        x = graph.call("If", condition, **sides)
    return [x]


FAMILIES: list[Callable[[Graph, int], list[str]]] = [
    chain,
    layers,
    reshapes,
    fan_in,
    outputs,
    branches,
]


def measure(
    weir: Engine, family: Callable[[Graph, int], list[str]], rounds: int
) -> list[tuple[float, float]]:
    """Returns for each size the least time to the first result in ms, and the peak in MiB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", np.ones((1, WIDTH), np.float32))
        jobs = [Job(folder / f"{ops}.onnx", folder, threads=1, optimize=True) for ops in SIZES]
        for ops, job in zip(SIZES, jobs, strict=True):
            graph = Graph()
            proto = graph.finish(["x"], family(graph, ops))
            opsets = [helper.make_opsetid("", 17)]
            onnx.save(helper.make_model(proto, opset_imports=opsets), job.model)
        options = ("--runs", "1", "--warmup", "0")
        turns = [[weir.report("bench", job, *options) for job in jobs] for _ in range(rounds)]
    return [
        (
            min(report["load_ms"] + report["first_run_ms"] for report in reports),
            min(report["peak_memory_bytes"] for report in reports) / 2**20,
        )
        for reports in zip(*turns, strict=True)
    ]


def print_growth(weir: Engine, names: list[str], rounds: int) -> None:
    print(f"Load and first run at {SIZES[0]:,} and {SIZES[1]:,} ops")
    for family in FAMILIES:
        if names and family.__name__ not in names:
            continue
        (small_ms, small_mib), (large_ms, large_mib) = measure(weir, family, rounds)
        print(
            f"  {family.__name__:10}{small_ms:8.0f}{large_ms:8.0f} ms ({large_ms / small_ms:4.1f}x)"
            f"{small_mib:8.0f}{large_mib:8.0f} MiB ({large_mib / small_mib:4.1f}x)",
            flush=True,
        )
