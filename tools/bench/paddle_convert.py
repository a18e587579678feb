"""Rebuilds an ONNX model from Paddle's ops, at fixed input shapes, and saves it for inference.

Usage: paddle_convert.py MODEL.onnx INPUT_FOLDER OUTPUT_PREFIX. It knows the ops of the benchmarks.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import paddle
from onnx.reference import ReferenceEvaluator
from paddle.nn import functional


def variable(value: Any) -> Any:
    """Turns a NumPy array into a parameter, and leaves Paddle's own variables as they are."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == np.bool_:
        return paddle.cast(variable(value.astype(np.float32)), "bool")
    if value.dtype.kind != "f":
        return paddle.assign(value)
    value = np.atleast_1d(value)
    initializer = paddle.nn.initializer.Assign(value)
    return paddle.create_parameter(value.shape, value.dtype.name, default_initializer=initializer)


def on_variables(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, **_: function(*map(variable, inputs))


def window(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"stride": attributes.get("strides", 1), "padding": attributes.get("pads", [0, 0])[:2]}


def conv(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, group=1, **attributes: function(
        *map(variable, inputs), groups=group, **window(attributes)
    )


def gemm(a: Any, b: Any, c: Any = None, **attributes: Any) -> Any:
    weights = np.ascontiguousarray(b.T) if attributes.get("transB") else b
    return functional.linear(a, variable(weights), variable(c))


def mean(x: Any, axes: Any, keepdims: int = 1, **_: Any) -> Any:
    positive = sorted(int(axis) % x.ndim for axis in axes)
    if x.ndim == 4 and positive == [2, 3] and keepdims:
        return functional.adaptive_avg_pool2d(x, 1)
    return paddle.mean(x, positive, bool(keepdims))


def batch_norm(x: Any, *constants: Any, epsilon: float = 1e-5, **_: Any) -> Any:
    scale, bias, center, variance = map(variable, constants)
    return functional.batch_norm(x, center, variance, scale, bias, epsilon=epsilon)


def layer_norm(x: Any, scale: Any, bias: Any, epsilon: float = 1e-5, **_: Any) -> Any:
    return functional.layer_norm(x, list(scale.shape), variable(scale), variable(bias), epsilon)


def gather(table: Any, indices: Any, **_: Any) -> Any:
    return functional.embedding(indices, variable(table))


def split(x: Any, sizes: Any = None, axis: int = 0, num_outputs: int = 0) -> Any:
    return paddle.split(x, num_outputs or sizes.tolist(), axis)


def cut(x: Any, starts: Any, ends: Any, axes: Any, *_: Any) -> Any:
    return paddle.slice(x, axes.tolist(), starts.tolist(), np.minimum(ends, 2**30).tolist())


# Each takes a node's inputs and then its attributes. A wrong translation fails the accuracy check.
RULES: dict[str, Callable[..., Any]] = {
    "Add": on_variables(paddle.add),
    "And": on_variables(paddle.logical_and),
    "BatchNormalization": batch_norm,
    "Cast": lambda x, to: paddle.cast(x, onnx.helper.tensor_dtype_to_np_dtype(to).name),
    "Clip": lambda x, low, high: paddle.clip(x, low.item(), high.item()),
    "Concat": lambda *parts, axis: paddle.concat(list(map(variable, parts)), axis),
    "Conv": conv(functional.conv2d),
    "ConvTranspose": conv(functional.conv2d_transpose),
    "Div": on_variables(paddle.divide),
    "Erf": paddle.erf,
    "Expand": lambda x, shape: paddle.expand(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Gather": gather,
    "GatherND": on_variables(paddle.gather_nd),
    "Gelu": lambda x, approximate=b"none": functional.gelu(x, approximate == b"tanh"),
    "Gemm": gemm,
    "GlobalAveragePool": lambda x: functional.adaptive_avg_pool2d(x, 1),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: functional.hardsigmoid(x, alpha, beta),
    "HardSwish": functional.hardswish,
    "IsNaN": paddle.isnan,
    "LayerNormalization": layer_norm,
    "MatMul": on_variables(paddle.matmul),
    "MaxPool": lambda x, kernel_shape, **rest: functional.max_pool2d(
        x, kernel_shape, **window(rest)
    ),
    "Mul": on_variables(paddle.multiply),
    "Neg": paddle.neg,
    "Pow": lambda x, exponent: paddle.pow(x, exponent.item()),
    "Reciprocal": paddle.reciprocal,
    "ReduceMean": mean,
    "Relu": functional.relu,
    "Reshape": lambda x, shape, **_: paddle.reshape(x, shape.tolist()),
    "Resize": lambda x, _, scales, **rest: functional.interpolate(
        x, scale_factor=scales[2:].tolist()
    ),
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Sigmoid": functional.sigmoid,
    "Slice": cut,
    "Softmax": lambda x, axis=-1: functional.softmax(x, axis),
    "Split": split,
    "Sqrt": paddle.sqrt,
    "Sub": on_variables(paddle.subtract),
    "Tanh": paddle.tanh,
    "Transpose": lambda x, perm: paddle.transpose(x, perm),
    "Unsqueeze": lambda x, axes: paddle.unsqueeze(x, [int(axis) for axis in axes]),
    "Where": on_variables(paddle.where),
}


def translate(node: Any, values: dict[str, Any], opset: int) -> list[Any]:
    inputs = {name: values[name] for name in node.input if name}
    if all(isinstance(value, np.ndarray) for value in inputs.values()):
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output]
        graph = onnx.helper.make_graph([node], "folded", [], outputs)
        results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, inputs)
        return [np.asarray(result) for result in results]
    if node.op_type not in RULES:
        sys.exit(f"there is no rule for {node.op_type}")
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    result = RULES[node.op_type](*(values.get(name) for name in node.input), **attributes)
    return list(result) if len(node.output) > 1 else [result]


def main(source: str, input_folder: str, prefix: str) -> None:
    paddle.enable_static()
    model = onnx.load(source)
    values = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    feeds = []
    for file in sorted(Path(input_folder).glob("*.npy")):
        example = np.load(file)
        feeds.append(paddle.static.data(file.stem, example.shape, example.dtype.name))
        values[file.stem] = feeds[-1]
    for node in model.graph.node:
        results = translate(node, values, model.opset_import[0].version)
        values.update(zip(node.output, results, strict=True))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    fetches = [values[output.name] for output in model.graph.output]
    paddle.static.save_inference_model(prefix, feeds, fetches, executor)


if __name__ == "__main__":
    main(*sys.argv[1:])
