"""Small stand-ins for the models and arrays that the manual's commands name."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CLASSES = 3
EXAMPLES = 80
SIDE = 8


def node(op_type, inputs, output, name=None, **attributes):
    return helper.make_node(op_type, inputs, [output], name or output, **attributes)


def model(nodes, source, result_shape, weight_shapes):
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(0, 0.2, shape).astype(np.float32), name)
        for name, shape in weight_shapes.items()
    ]
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, result_shape)
    graph = helper.make_graph(nodes, "sample", [source], [result], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def classifier():
    nodes = [
        node("Conv", ["x", "filters"], "features", "/layer4/Conv", pads=[1, 1, 1, 1]),
        node("Relu", ["features"], "active", "/layer4/Relu"),
        node("GlobalAveragePool", ["active"], "pooled"),
        node("Flatten", ["pooled"], "flat"),
        node("Gemm", ["flat", "head", "bias"], "logits"),
        node("Softmax", ["logits"], "y"),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 3, SIDE, SIDE])
    shapes = {"filters": (4, 3, 3, 3), "head": (4, CLASSES), "bias": (CLASSES,)}
    return model(nodes, x, ["batch", CLASSES], shapes)


def encoder():
    nodes = [node("Gather", ["table", "input_ids"], "words"), node("MatMul", ["words", "w"], "y")]
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"])
    return model(nodes, ids, ["batch", "length", 8], {"table": (16, 8), "w": (8, 8)})


def detector():
    nodes = [
        node("Conv", ["x", "down"], "features", "Conv_0", strides=[2, 2]),
        node("ConvTranspose", ["features", "up"], "y", "ConvTranspose_1", strides=[2, 2]),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 3, "height", "width"])
    return model(nodes, x, ["batch", 1, None, None], {"down": (2, 3, 2, 2), "up": (2, 1, 2, 2)})


def paddle_program():
    """y = sigmoid(x), in Paddle 3's JSON."""
    image = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [-1, 3, -1, -1], "NCHW", [], 0]}

    def op(tag, inputs, output, **attributes):
        tags = {str: "0.a_str", int: "0.a_i32"}
        return {
            "#": tag,
            "A": [{"N": k, "AT": {"#": tags[type(v)], "D": v}} for k, v in attributes.items()],
            "I": [{"%": value} for value in inputs],
            "O": [{"%": output, "TT": image}],
        }

    ops = [
        op("1.data", [], 1, name="x"),
        op("1.sigmoid", [1], 2),
        op("1.fetch", [2], 3, name="y", col=0),
    ]
    region = {"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": ops}]}
    header = {"magic": "pir", "trainable": True, "version": 1}
    return json.dumps({"base_code": header, "program": {"regions": [region]}})


def write_samples(folder, weir):
    for name in ("model", "net", "resnet", "classifier"):
        onnx.save(classifier(), folder / f"{name}.onnx")
    onnx.save(encoder(), folder / "bert.onnx")
    onnx.save(detector(), folder / "detector.onnx")
    (folder / "ch_PP-OCRv4_det_infer").mkdir()
    for name in ("inference.json", "ch_PP-OCRv4_det_infer/inference.json"):
        (folder / name).write_text(paddle_program())

    images = np.random.default_rng(1).normal(size=(EXAMPLES, 3, SIDE, SIDE)).astype(np.float32)
    labels = np.arange(EXAMPLES) % CLASSES
    arrays = {"images": images, "image": images[:1], "page": images[:1]}
    for name, array in (arrays | {"labels": labels, "y": labels}).items():
        np.save(folder / f"{name}.npy", array)
    np.savez(folder / "tokens.npz", input_ids=np.arange(16)[None])

    # One profile under both names, so that no threshold depends on this machine's timing.
    profile = weir("profile", "model.onnx", "--runs", "3", "--json", "-", cwd=folder).stdout
    for name in ("main.json", "branch.json"):
        (folder / name).write_text(profile)
