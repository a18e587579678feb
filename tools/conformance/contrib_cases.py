"""Writes cases for the ops of the domain com.microsoft, with ONNX Runtime's results."""

import json
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from tools.conformance.engines import open_with_peer

DOMAIN = "com.microsoft"
TOLERANCES = {"rtol": 1e-4, "atol": 1e-5}
Array = NDArray[Any]
RANDOM = np.random.default_rng(0)


class Case:
    """One node. An input that is None is left out, and so is an output that is not listed."""

    def __init__(
        self, op: str, *inputs: Array | None, outputs: tuple[int, ...] = (0,), **attributes: Any
    ) -> None:
        self.feeds = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
        self.node = helper.make_node(
            op,
            ["" if value is None else f"x{i}" for i, value in enumerate(inputs)],
            [f"y{i}" if i in outputs else "" for i in range(max(outputs) + 1)],
            domain=DOMAIN,
            **attributes,
        )

    def write(self, folder: Path) -> None:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.node.output if name]
        graph = helper.make_graph([self.node], folder.name, inputs, outputs)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(DOMAIN, 1)]
        data_set = folder / "test_data_set_0"
        data_set.mkdir(parents=True)
        model = folder / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), model)
        (folder / "data.json").write_text(json.dumps(TOLERANCES))
        results = open_with_peer(model).run(None, self.feeds)
        for role, values in (("input", self.feeds.values()), ("output", results)):
            for index, value in enumerate(values):
                onnx.save_tensor(numpy_helper.from_array(value), data_set / f"{role}_{index}.pb")


def floats(*shape: int) -> Array:
    return np.asarray(RANDOM.uniform(-1, 1, shape), np.float32)


def scales(*shape: int) -> Array:
    return np.asarray(RANDOM.uniform(0.01, 0.02, shape), np.float32)


def octets(*shape: int) -> Array:
    return np.asarray(RANDOM.integers(0, 256, shape), np.uint8)


def ints(*values: Any) -> Array:
    return np.array(values, np.int32)


def layers() -> Iterator[Case]:
    x = floats(2, 3, 8)
    yield from (Case(op, x) for op in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (Case(op, x, floats(8)) for op in ("BiasGelu", "FastGelu"))
    for skip, bias in product((floats(2, 3, 8), floats(3, 8)), (None, floats(8))):
        yield Case("SkipLayerNormalization", x, skip, floats(8), floats(8), bias, outputs=(0, 3))
        yield Case("SkipSimplifiedLayerNormalization", x, skip, floats(8), bias, epsilon=0.1)
    ids = ints([4, 0, 2], [1, 1, 3])
    for segments, places in product((None, ids % 2), (None, ids[::-1])):
        tables = floats(5, 8), floats(6, 8), None if segments is None else floats(2, 8)
        others = floats(8), floats(8), ints([1, 1, 0], [1, 1, 1]), places
        yield Case("EmbedLayerNormalization", ids, segments, *tables, *others, outputs=(0, 1, 2))
    for flag in ("transA", "transB", "transBatchA", "transBatchB"):
        turned: dict[str, Any] = {flag: 1}
        yield Case("FusedMatMul", floats(3, 3, 3), floats(3, 3, 3), alpha=0.5, **turned)
    yield Case("FusedGemm", x[0], floats(8, 4), activation="LeakyRelu", activation_alpha=0.1)
    operands = floats(1, 2, 5, 5), floats(3, 2, 3, 3), floats(3), floats(1, 3, 3, 3)
    yield Case("FusedConv", *operands, activation="HardSigmoid", activation_params=[0.3, 0.4])


def attention() -> Iterator[Case]:
    x, k, v = floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 8)
    for past, causal in product((0, 2), (0, 1)):
        keys = 3 + past
        padding = np.ones((2, keys), np.int32)
        padding[0, -1] = 0
        masks = None, ints(keys - 1, keys), padding, np.stack([padding] * 3, axis=1)
        common: dict[str, Any] = {"num_heads": 2, "unidirectional": causal}
        for mask in masks:
            cache = floats(2, 2, 2, past, 4) if past else None
            weights = floats(8, 24), floats(24)
            yield Case("Attention", x, *weights, mask, cache, outputs=(0, 1), **common)
            caches = [None, None] if cache is None else list(cache)
            others = floats(24), mask, floats(1, 2, 3, keys), *caches
            yield Case("MultiHeadAttention", x, k, v, *others, outputs=(0, 1, 2), **common)
    others = floats(22), ints(3, 3, 1, 0), None, floats(2, 1, 3, 3)
    yield Case("Attention", x, floats(8, 22), *others, num_heads=2, qkv_hidden_sizes=[8, 8, 6])
    cached = floats(2, 2, 5, 4), floats(2, 2, 5, 4)
    yield Case("MultiHeadAttention", x, *cached, num_heads=2, scale=0.3)
    for steps in (1, 2, 5):
        yield Case("MultiHeadAttention", floats(2, steps, 8), k, v, num_heads=2, unidirectional=1)
    positions = np.array([2]), np.array([[0, 1, 2], [5, 3, 3]])
    for given, interleaved in product(positions, (0, 1)):
        tables = floats(6, 2), floats(6, 2)
        for heads in (x, floats(2, 2, 3, 4)):
            yield Case("RotaryEmbedding", heads, given, *tables, interleaved=interleaved)
        part: dict[str, Any] = {"num_heads": 1, "rotary_embedding_dim": 4}
        yield Case("RotaryEmbedding", x, given, *tables, interleaved=interleaved, **part)


def group_query_attention() -> Iterator[Case]:
    variants: list[dict[str, Any]] = [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1},
        {"local_window_size": 2},
        {"softcap": 0.5, "scale": 0.7},
        {"smooth_softmax": 1},
    ]
    # A prompt, one step of sequences of two lengths, and a prompt that continues a cache.
    runs = (4, 0, ints(3, 3)), (1, 4, ints(4, 2)), (3, 2, ints(4))
    for (steps, past, last), variant, packed in product(runs, variants, (False, True)):
        batch = len(last)
        qkv = [floats(batch, steps, 16 * heads) for heads in (4, 2, 2)]
        given = [np.concatenate(qkv, axis=2), None, None] if packed else [*qkv]
        caches = [floats(batch, 2, past, 16) for _ in "kv"]
        tables = [floats(8, 8) for _ in ("cos", "sin") if "do_rotary" in variant]
        inputs = *given, *caches, last, np.array(past + steps, np.int32), *tables
        settings = {"num_heads": 4, "kv_num_heads": 2, **variant}
        yield Case("GroupQueryAttention", *inputs, outputs=(0, 1, 2), **settings)


def quantized() -> Iterator[Case]:
    for bits, depth in product((4, 8), (48, 40)):
        weights = octets(5, 3, 2 * bits), scales(15)
        for zeros in (None, octets(5, (3 * bits + 7) // 8)):
            sizes: dict[str, Any] = {"K": depth, "N": 5, "bits": bits, "block_size": 16}
            yield Case("MatMulNBits", floats(2, depth), *weights, zeros, None, floats(5), **sizes)
    for zeros in (None, octets(5, 1)):
        table = octets(5, 16), np.array([[4, 0]]), scales(5, 2), zeros
        yield Case("GatherBlockQuantized", *table, block_size=16)
    a, b = octets(3, 8), octets(8, 4)
    yield Case("DynamicQuantizeMatMul", floats(3, 8), b, scales(4), octets(4), floats(4))
    yield Case("MatMulIntegerToFloat", a, b, scales(), scales(4), octets(), octets(4), floats(4))
    others = floats(24), scales(), scales(24), ints(2, 3), octets(), octets(24)
    yield Case("QAttention", octets(2, 3, 8), octets(8, 24), *others, num_heads=2)
    ids = ints([4, 0, 2], [1, 1, 3])
    tables = octets(5, 8), octets(6, 8), octets(2, 8), octets(8), octets(8)
    ranges = [draw() for draw in (scales, octets) for _ in tables]
    yield Case(
        "QEmbedLayerNormalization", ids, ids % 2, *tables, ids * 0 + 1, *ranges, outputs=(0, 1)
    )
    yield Case("QuantizeLinear", floats(3, 8), scales(), octets())
    yield Case("DequantizeLinear", a, scales(), octets())

    def operand(*shape: int) -> tuple[Array, Array, Array]:
        return octets(*shape), scales(), np.array(120, np.uint8)

    result = operand()[1:]
    yield Case("QGemm", *operand(3, 8), *operand(4, 8), ints(1, 2, 3, 4), *result, transB=1)
    for op in ("QLinearAdd", "QLinearMul"):
        yield Case(op, *operand(3, 8), *operand(8), *result)
    for op in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        yield Case(op, *operand(2, 3, 4, 4), *result)
    yield Case("QLinearAveragePool", *operand(2, 3, 4, 4), *result, kernel_shape=[3, 3])
    yield Case("QLinearConcat", *result, *operand(2, 3), *operand(2, 4), axis=1)
    shares = np.array(1 / 256, np.float32), np.array(0, np.uint8)
    yield Case("QLinearSoftmax", *operand(3, 8), *shares, axis=-1, opset=13)


def write_all(parent: Path) -> list[Path]:
    folders = []
    for index, case in enumerate(
        chain(layers(), attention(), group_query_attention(), quantized())
    ):
        folders.append(parent / f"{case.node.op_type}_{index}")
        case.write(folders[-1])
    return folders
