"""Finds the node tests of the onnx package."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
NUMPY_TYPES = {
    *("FLOAT16", "FLOAT", "DOUBLE", "BOOL"),
    *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}


ROUNDING = "The stored result is 1.9e-7 where the exact one is 0, and the test allows 1e-7"
CORNERS = "The stored result does not align the corners. onnx 1.24 corrects it to Weir's"
# Tests whose stored results contradict the standard, and how.
ERRATA = {
    "test_dft_inverse": ROUNDING,
    "test_dft_inverse_opset19": ROUNDING,
    "test_maxunpool_export_with_output_shape": (
        "The stored indices are not those of the output's shape. onnx 1.24 corrects them"
    ),
    "test_resize_downsample_scales_cubic_align_corners": CORNERS,
    "test_resize_downsample_scales_linear_align_corners": CORNERS,
}


@dataclass(frozen=True)
class NodeTest:
    name: str
    # An expanded test has the op whose definition it spells out.
    op: str
    # Its inputs and outputs are all tensors of NumPy's numeric and bool types.
    is_counted: bool
    # Its stored results are one draw of NumPy's generator, which no runtime need repeat.
    is_random: bool


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def is_numeric(value: onnx.ValueInfoProto) -> bool:
    return onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type) in NUMPY_TYPES


def draws_numbers(name: str, graph: onnx.GraphProto) -> bool:
    if name.startswith("test_training_dropout"):
        return "zero_ratio" not in name
    return any(node.op_type.startswith(("Random", "Bernoulli")) for node in nodes_in(graph))


def find() -> list[NodeTest]:
    graphs = {path.parent.name: onnx.load(path).graph for path in FOLDER.glob("*/model.onnx")}
    tests = []
    for name, graph in sorted(graphs.items()):
        node = graphs.get(name.partition("_expanded")[0], graph).node[-1]
        tests.append(
            NodeTest(
                name=name,
                op=f"{node.domain}.{node.op_type}" if node.domain else node.op_type,
                is_counted=all(map(is_numeric, [*graph.input, *graph.output])),
                is_random=draws_numbers(name, graph),
            )
        )
    return tests
