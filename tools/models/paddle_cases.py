"""Calls of Paddle's API that reach each imported op and its attributes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as fn
from paddle.static.nn import cond, switch_case, while_loop

from tools.bench.peer_worker import Array

BOTH = [False, True]
RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    name: str
    call: Callable[..., Any]
    inputs: tuple[Array, ...]
    settings: dict[str, Any]


CASES: list[Case] = []


def add(name: str, call: Callable[..., Any], *inputs: Array, **choices: list[Any]) -> None:
    """Adds a case for each combination of the choices, which are the call's keyword arguments."""
    for values in itertools.product(*choices.values()):
        CASES.append(Case(name, call, inputs, dict(zip(choices, values, strict=True))))


def call_by_name(function: str, *inputs: Any, **settings: Any) -> Any:
    call = getattr(fn, function, None)
    return (call if callable(call) else getattr(paddle, function))(*inputs, **settings)


def api(names: str, *inputs: Array, **choices: list[Any]) -> None:
    for name in names.split():
        add(name, partial(call_by_name, name), *inputs, **choices)


def layer(name: str, *inputs: Array, **choices: list[Any]) -> None:
    def call(*tensors: Any, **settings: Any) -> Any:
        module = getattr(nn, name)(**settings)
        module.eval()
        return module(*tensors)

    add(name, call, *inputs, **choices)


def f32(*shape: int) -> Array:
    return np.asarray(RANDOM.normal(0, 2, shape), np.float32)


def within(low: float, high: float, *shape: int) -> Array:
    return np.asarray(RANDOM.uniform(low, high, shape), np.float32)


def i64(low: int, high: int, *shape: int) -> Array:
    return np.asarray(RANDOM.integers(low, high, shape), np.int64)


def i32(*values: int) -> Array:
    return np.array(values, np.int32)


def fixed(values: Array) -> Any:
    return paddle.assign(values)


X = f32(3, 4, 5)
IMAGE = f32(2, 4, 7, 9)
VOLUME = f32(1, 2, 5, 6, 7)
HALVES = np.arange(-4, 4, 0.5, dtype=np.float32)
WHOLE = i64(-9, 10, 3, 4)
DIVISORS = np.array([-3, 2, 5, -1], np.int64)
LAYOUTS = ["NCHW", "NHWC"]


def functions() -> None:
    api("abs ceil cos erf exp expm1 floor sign sin square tanh atan asinh sinh cosh trunc", X)
    api("relu relu6 sigmoid silu swish hardswish mish log_sigmoid softsign tanhshrink selu", 3 * X)
    api("log log2 log10 log1p sqrt rsqrt reciprocal asin acos atanh tan", within(0.1, 0.9, 7))
    api("acosh", within(1, 9, 7))
    api("round", HALVES)
    api("abs sign square", WHOLE)
    api("isnan isinf isfinite", np.array([1, np.nan, np.inf, -np.inf], np.float32))
    api("gelu", X, approximate=BOTH)
    api("elu celu", X, alpha=[1.0, 0.3])
    api("leaky_relu", X, negative_slope=[0.01, 0.4])
    api("hardsigmoid", X, slope=[0.1666667, 0.2], offset=[0.5, 0.3])
    api("hardtanh", X, min=[-0.5], max=[2.0])
    api("hardshrink softshrink thresholded_relu", X, threshold=[0.7])
    api("softplus", X, beta=[1, 2], threshold=[20, 1])
    api("prelu", IMAGE, f32(1))
    api("prelu", f32(2, 4, 3, 4), f32(4), data_format=LAYOUTS)
    api("softmax log_softmax", X, axis=[-1, 0, 1])
    api("scale", X, scale=[2.5], bias=[0.0, -1.5], bias_after_scale=BOTH)
    api("scale", WHOLE, scale=[2.0, 0.5, -1.5], bias=[0.0, 1.5], bias_after_scale=BOTH)
    api("scale", X, f32(1))
    api("clip", X, min=[None, -1.0], max=[None, 0.5])
    api("clip", WHOLE, min=[None, -2], max=[None, 3])
    api("clip", X, -within(0, 1, 1), within(0, 1, 1))
    api("pow", within(0.1, 3, 5), y=[2, 0.5, -1.5])
    api("pow", WHOLE, y=[3])
    api("cast", 3 * X, dtype=["int32", "int64", "bool", "float64"])
    api("cast", HALVES, dtype=["float16"])
    api("cast", WHOLE, dtype=["int32", "uint8", "bool", "float32"])
    api("dropout", X, p=[0.3], training=[False], mode=["upscale_in_train", "downscale_in_infer"])


def arithmetic() -> None:
    names = "add subtract multiply maximum minimum remainder floor_divide"
    api(f"{names} divide", X, f32(4, 1))
    api(names, WHOLE, DIVISORS)
    api("add multiply", f32(), X)
    api("pow", within(0.1, 3, 4, 5), f32(5))
    api("equal not_equal less_than less_equal greater_than greater_equal", WHOLE // 3, DIVISORS)
    for kind in ("logical", "bitwise"):
        for operand in (WHOLE > 0, WHOLE):
            api(f"{kind}_and {kind}_or {kind}_xor", operand, operand[0])
            api(f"{kind}_not", operand)
    api("where", X > 0, X, f32(3, 4, 5))
    api("where", X[0] > 0, X, f32(5))
    add("add_n", lambda a, b: paddle.add_n([a, b, a]), X, f32(3, 4, 5))
    add("operators", lambda a, n: (1 - a / 3, -(n * 2 + 1), n // 4, n % 4, 2**a), X, WHOLE)
    api("matmul", f32(2, 1, 4, 4), f32(3, 4, 4), transpose_x=BOTH, transpose_y=BOTH)
    api("matmul", f32(4), f32(2, 4, 4), transpose_x=BOTH, transpose_y=BOTH)
    api("matmul dot", f32(4), f32(4))
    api("bmm", X, f32(3, 5, 2))
    api("addmm", f32(4, 2), X[0], f32(5, 2), alpha=[0.5], beta=[-2.0])
    api("masked_fill", X, X[0] > 0, value=[-3.0])
    api("linear", X, f32(5, 2), f32(2))
    for equation in ("bij,bkj->bik", "bij,bij->b", "...j,...j->..."):
        add("einsum", lambda a, b, text: paddle.einsum(text, a, b), X, -X, text=[equation])


def reductions() -> None:
    api("sum mean max min prod amax amin logsumexp", X, axis=[None, -1, [0, 2]], keepdim=BOTH)
    api("any all", X > -2, axis=[None, 1], keepdim=BOTH)
    for operand in (X > 0, WHOLE.astype(np.int32)):
        api("sum", operand, axis=[1], dtype=[None, "float32"])
    api("argmax argmin", X.round(), axis=[None, 1, -1], keepdim=BOTH, dtype=["int64", "int32"])
    api("cumsum", X, axis=[None, 1, -1])
    api("cumsum", WHOLE.astype(np.int32), axis=[0], dtype=[None, "float32"])
    api("norm", X, p=[1, 2, 3, 0, np.inf, -np.inf], axis=[1], keepdim=BOTH)
    api("norm", X, p=["fro"], axis=[None, [1, 2]])
    api("std var", X, axis=[None, [1, 2]])
    api("normalize", X)
    api("topk", X, k=[2], axis=[None, 0], largest=BOTH)
    api("topk", X, i32(3))
    api("argsort sort", X, axis=[-1, 1], descending=BOTH)


def windows() -> None:
    paddings = [0, [1, 2], [1, 0, 2, 1], "SAME", "VALID"]
    api("conv2d", IMAGE, f32(6, 4, 3, 2), padding=paddings, stride=[[2, 1]], dilation=[1, 2])
    api("conv2d", IMAGE, f32(6, 2, 1, 1), f32(6), groups=[2])
    api("conv2d", f32(2, 7, 9, 4), f32(8, 1, 3, 3), f32(8), groups=[4], data_format=["NHWC"])
    api("conv1d", X, f32(2, 4, 3), f32(2), padding=[1, "SAME"], stride=[2])
    api("conv3d", VOLUME, f32(3, 2, 2, 3, 2), padding=[1, "SAME"], stride=[[1, 2, 3]])
    transposed = (IMAGE, f32(4, 3, 3, 2))
    api("conv2d_transpose", *transposed, padding=paddings, stride=[1, [2, 3]], dilation=[1, 2])
    api("conv2d_transpose", *transposed, stride=[2], output_padding=[[1, 0]], groups=[1, 2])
    api("conv2d_transpose", *transposed, stride=[2], output_size=[[16, 18]])
    api("conv2d_transpose", f32(2, 5, 6, 4), f32(4, 1, 2, 2), groups=[4], data_format=["NHWC"])
    api("conv1d_transpose", X, f32(4, 2, 3), f32(2), stride=[2], padding=[1])
    api("conv3d_transpose", VOLUME, f32(2, 3, 2, 3, 2), stride=[2], padding=[1])
    window: dict[str, list[Any]] = {
        "kernel_size": [2, [3, 4]],
        "stride": [2, 3],
        "padding": [0, 1, "SAME"],
        "ceil_mode": BOTH,
    }
    api("max_pool2d", IMAGE, **window)
    api("avg_pool2d", IMAGE, **window, exclusive=BOTH)
    api("max_pool2d avg_pool2d", IMAGE, kernel_size=[2], data_format=["NHWC"])
    api("max_pool1d avg_pool1d", X, kernel_size=[2], ceil_mode=BOTH)
    api("max_pool3d avg_pool3d", VOLUME, kernel_size=[2], padding=[0, 1])
    api("adaptive_avg_pool2d adaptive_max_pool2d", IMAGE, output_size=[1, [3, 4], [9, 1]])
    api("adaptive_avg_pool3d", VOLUME, output_size=[1, [2, 3, 4]])
    api("adaptive_avg_pool1d", X, output_size=[2])
    api("unfold", IMAGE, kernel_sizes=[[2, 3]], strides=[1, 2], paddings=[0, 1], dilations=[1, 2])


def resizing() -> None:
    targets: list[dict[str, list[Any]]] = [
        {"size": [[11, 4], [2, 2]]},
        {"scale_factor": [2, 0.6, [1.7, 2.5]]},
    ]
    for target in targets:
        api("interpolate", IMAGE, **target, mode=["nearest"], data_format=LAYOUTS)
        api("interpolate", IMAGE, **target, mode=["bicubic"], align_corners=BOTH)
        api(
            "interpolate", IMAGE, **target, mode=["bilinear"], align_corners=BOTH, align_mode=[0, 1]
        )
    # To one cell, Paddle's bicubic extrapolates beyond the corner, and Weir's does not.
    api("interpolate", IMAGE, size=[[1, 1]], mode=["nearest", "bilinear"], align_mode=[0, 1])
    api("interpolate", IMAGE, i32(5, 12), mode=["nearest", "bilinear"])
    api("interpolate", X, size=[[8]], mode=["linear"], align_corners=BOTH, data_format=["NCW"])
    api(
        "interpolate",
        VOLUME,
        scale_factor=[1.5],
        mode=["trilinear", "nearest"],
        data_format=["NCDHW"],
    )
    add("interpolate", lambda x, like: fn.interpolate(x, paddle.shape(like)[1:]), IMAGE, X)
    api(
        "grid_sample",
        IMAGE,
        within(-1.4, 1.4, 2, 3, 5, 2),
        mode=["bilinear", "nearest"],
        padding_mode=["zeros", "border", "reflection"],
        align_corners=BOTH,
    )


def normalization() -> None:
    square = f32(2, 4, 3, 4)
    statistics = (f32(4), within(0.5, 2, 4), f32(4), f32(4))
    api("batch_norm", square, *statistics, epsilon=[1e-3], data_format=LAYOUTS)
    api("batch_norm", f32(3, 4), *statistics, data_format=["NC"])
    api("layer_norm", X, normalized_shape=[5, [4, 5]], epsilon=[1e-3])
    add("layer_norm", lambda x, w, b: fn.layer_norm(x, [4, 5], w, b), X, f32(20), f32(20))
    add("instance_norm", lambda x, w, b: fn.instance_norm(x, weight=w, bias=b), X, f32(4), f32(4))
    layer("GroupNorm", square, num_groups=[1, 2], num_channels=[4], data_format=LAYOUTS)
    api("local_response_norm", IMAGE, size=[3])


def sources() -> None:
    add("full", lambda x: x + paddle.full([4, 1], 2.5), X)
    add("full", lambda n: n - paddle.full([1], 2**40 + 1, "int64"), WHOLE)
    add("full", lambda x: paddle.minimum(x, paddle.full([1], np.inf)), X)
    add("full", lambda x: paddle.maximum(x, paddle.full([1], -np.inf)), X)
    api("full", i32(2, 3), f32(1))
    api("zeros ones", i32(2, 0, 3), dtype=["float32", "bool"])
    api("full_like", X, fill_value=[3], dtype=[None, "int64"])
    api("arange", i32(9), i32(-2), i32(-3), dtype=["int32", "int64", "float32"])
    add("linspace", lambda x: x + paddle.linspace(-1, 2, 5), X)
    add("eye", lambda x: x + paddle.eye(4, 5), X)
    add("assign", lambda x, n: (x + fixed(X[0]), n + fixed(DIVISORS)), X, WHOLE)
    api("shape numel assign", X)
    api("increment", f32(1), value=[2.0])
    api("one_hot", i64(0, 5, 2, 3), num_classes=[5])
    api("meshgrid", f32(2), f32(3), f32(4))


def movement() -> None:
    api("reshape", X, shape=[[0, -1], [5, 0, -1, 1], [60]])
    api("reshape expand tile", f32(1, 6), i32(1, 6))
    add("reshape", lambda x: x.reshape([paddle.shape(x)[1], -1, 5]), X)
    api("flatten", IMAGE, start_axis=[0, 1, -2], stop_axis=[2, -1])
    api("squeeze", f32(1, 3, 1), axis=[0, [0, -1]])
    api("unsqueeze", X, axis=[0, -1, [1, 1], [3, -3]])
    api("transpose", X, perm=[[2, 0, 1]])
    add("concat", lambda a, b, axis: paddle.concat([a, b, a], axis), X, -X, axis=[0, -1])
    add("stack", lambda a, b, axis: paddle.stack([a, b], axis), X, -X, axis=[0, 2, -1])
    api("split", IMAGE, num_or_sections=[3, [2, -1, 3]], axis=[-1])
    api("unbind unstack", X, axis=[1, -1])
    api("expand", f32(4, 1), shape=[[2, -1, 3]])
    api("expand_as", f32(4, 1), X)
    api("tile", X, repeat_times=[[2], [2, 1, 2, 1]])
    api("repeat_interleave", X, repeats=[2], axis=[None, 1, -1])
    modes = ["constant", "reflect", "replicate", "circular"]
    api("pad", IMAGE, pad=[[1, 2, 3, 0]], mode=modes, value=[1.5], data_format=LAYOUTS)
    api("pad", X, pad=[[1, 2, 3, 0, 0, 1]], value=[1.5])
    api("pad", IMAGE, i32(1, 0, 2, 1))
    api("pixel_shuffle", f32(2, 4, 3, 8), upscale_factor=[2], data_format=LAYOUTS)
    api("pixel_unshuffle", f32(2, 4, 6, 8), downscale_factor=[2], data_format=LAYOUTS)
    api("channel_shuffle", f32(2, 6, 3, 8), groups=[2], data_format=LAYOUTS)


def assigned(x: Any, value: Any, at: Any) -> Any:
    return paddle.static.setitem(x + 1, at, value)


def indexing() -> None:
    s = np.s_
    plain = [s[1], s[-1], s[:, -1, 1:], s[..., -9:9], s[1, 2, 3], s[:, None, 0], s[::2, 1::2]]
    backwards = [s[::-1], s[:, 2:0:-1], s[..., -1::-2], s[:, 3:-3:-1], s[0, ::-1], s[:, 3:1]]
    add("getitem", lambda x, at: x[at], X, at=plain + backwards)
    add("getitem", lambda x, i: (x[i[0]], x[:, i[1] :], x[:, : i[0]]), X, i32(-1, 2))
    add("getitem", lambda x, i: (x[i], x[:, i], x[i, i]), X, i64(0, 3, 4))
    add("getitem", lambda x: (x[x > 0], x[x[:, 0, 0] > 0]), X)
    add("setitem", assigned, X, value=[2.5], at=plain + backwards)
    add(
        "setitem",
        assigned,
        X,
        f32(5),
        at=[
            s[1],
            s[:, 1:3],
            s[-1, ::2],
            s[None, 0],
            s[0, None],
            s[1, :, None],
            s[None, 1, 2, None],
        ],
    )
    add("setitem", lambda x, i: assigned(x, 7.0, s[:, i[0]]), X, i32(2))
    add("setitem", lambda x, i, v: assigned(x, v, i), X, np.array([2, 0]), f32(2, 4, 5))
    add("setitem", lambda x: assigned(x, 0.5, x > 0), X)
    api("flip", X, axis=[[0], [1, -1]])
    api("roll", X, shifts=[2, -7], axis=[1, None])
    api("gather index_select", X, i64(0, 3, 6), axis=[0, 1])
    api("gather", X, i64(0, 3), axis=[1])
    api("gather_nd", X, i64(0, 3, 4, 2))
    api("take_along_axis", X, i64(0, 4, 3, 2, 5), axis=[1])
    api("index_sample", X[0], i64(0, 5, 4, 2))
    api("put_along_axis", X, i64(0, 4, 3, 1, 5), f32(3, 1, 5), axis=[1], reduce=["assign", "add"])
    api("scatter", X, np.array([2, 0, 2]), -X, overwrite=BOTH)
    api("scatter_nd_add", X, i64(0, 3, 6, 2), f32(6, 5))
    api("masked_select", X, X > 1)
    api("nonzero", WHOLE // 4)
    api("embedding", i64(0, 4, 2, 6), X[0], padding_idx=[None, 0, -1])
    api("tril triu", X, diagonal=[0, 1, -2])


def zero() -> Any:
    return paddle.zeros([1], "int64")


def growing(x: Any, count: Any) -> Any:
    def step(index: Any, rows: Any) -> list[Any]:
        row = cond(index % 2 == 0, lambda: rows[-1:] * 2, lambda: rows[:1] - x[1:2])
        return [index + 1, paddle.concat([rows, row])]

    start = x[: paddle.shape(count)[0]]
    return while_loop(lambda index, _: index < count, step, [zero(), start])


def nested(x: Any, count: Any) -> Any:
    def outer(row: Any, total: Any) -> list[Any]:
        inner = while_loop(lambda i, _: i < row, lambda i, t: [i + 1, t + x], [zero(), total + 1])
        return [row + 1, inner[1].tanh()]

    return while_loop(lambda row, _: row < count, outer, [zero(), x * 2])[1]


def listed(x: Any, count: Any) -> Any:
    def step(index: Any, items: Any) -> list[Any]:
        item = paddle.tensor.array_read(items, index).sin() + x
        return [index + 1, paddle.tensor.array_write(item, index + 1, items)]

    start = paddle.tensor.array_write(x, zero())
    _, items = while_loop(lambda index, _: index < count, step, [zero(), start])
    joined = [paddle.tensor.manipulation.tensor_array_to_tensor(items, 1, s)[0] for s in BOTH]
    return *joined, paddle.tensor.array_length(items)


def control() -> None:
    for count in (0, 1, 4):
        inputs = (X, np.array([count], np.int64))
        add("cond", lambda x, n: cond(n > 0, lambda: (x + 1, n), lambda: (x[:2], -n)), *inputs)
        add("switch", lambda x, n: switch_case(n, [x.sin, x.cos], x.tanh), *inputs)
        add("growing", growing, *inputs)
        add("nested", nested, *inputs)
        add("listed", listed, *inputs)


def layers() -> None:
    for name in ("LSTM", "GRU", "SimpleRNN"):
        sizes: dict[str, list[Any]] = {"input_size": [5], "hidden_size": [3]}
        layer(name, X, **sizes, num_layers=[1, 2], direction=["forward", "bidirect"])
        layer(name, X, **sizes, time_major=[True])
        add(name, with_lengths, X, np.array([4, 1, 3]), kind=[name])
    layer("SimpleRNN", X, input_size=[5], hidden_size=[3], activation=["relu"])
    layer("TransformerEncoderLayer", f32(2, 5, 8), d_model=[8], nhead=[2], dim_feedforward=[6])


def suppressed(boxes: Any, scores: Any, **settings: Any) -> Any:
    """Calls the op as PaddleDetection does. Paddle itself has no function for it."""
    settings |= {"nms_threshold": 0.3, "nms_eta": 1.0}
    if paddle.framework.in_pir_mode():
        order = "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta"
        values = [settings[key] for key in order.split()]
        return paddle._C_ops.multiclass_nms3(
            boxes, scores, None, *values, settings["background_label"]
        )
    helper = paddle.base.layer_helper.LayerHelper("multiclass_nms3")
    dtypes = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    outputs = {slot: helper.create_variable_for_type_inference(dtypes[slot]) for slot in dtypes}
    inputs = {"BBoxes": boxes, "Scores": scores}
    helper.append_op(type="multiclass_nms3", inputs=inputs, outputs=outputs, attrs=settings)
    return list(outputs.values())


def detection() -> None:
    corners = within(0, 60, 2, 30, 2)
    boxes = np.concatenate([corners, corners + within(10, 50, 2, 30, 2)], axis=2)
    for background, normalized in ((-1, False), (0, True)):
        add(
            "multiclass_nms3",
            suppressed,
            boxes,
            within(0, 1, 2, 3, 30),
            score_threshold=[0.2, 2.0],
            nms_top_k=[-1, 12],
            keep_top_k=[-1, 9, 500],
            normalized=[normalized],
            background_label=[background],
        )
    add(
        "yolo_box",
        paddle.vision.ops.yolo_box,
        f32(2, 16, 3, 4),
        i32(96, 128, 300, 200).reshape(2, 2),
        anchors=[[10, 13, 33, 23]],
        class_num=[3],
        conf_thresh=[0.3],
        downsample_ratio=[32],
        clip_bbox=BOTH,
        scale_x_y=[1.0, 1.05],
    )


def with_lengths(x: Any, lengths: Any, kind: str) -> Any:
    module = getattr(nn, kind)(5, 3, direction="bidirect")
    module.eval()
    return module(x, sequence_length=lengths)


for family in (functions, arithmetic, reductions, windows, resizing, normalization):
    family()
for family in (sources, movement, indexing, control, layers, detection):
    family()
