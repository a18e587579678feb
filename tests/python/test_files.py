import os
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from support import W, X, dense

import weir


@pytest.mark.parametrize("path", ["net.weir", Path("größe.weirpb")])
def test_a_saved_program_loads(path):
    weir.save(dense(), path)
    (y,) = weir.Executor().run(weir.load(path), {"x": X})
    assert y.tolist() == np.maximum(X @ W, 0).tolist()


def test_a_program_loads_from_bytes():
    weir.save(dense(), "net.weirpb")
    (weights,) = Path().glob("*.safetensors")
    program = weir.load_from_bytes(Path("net.weirpb").read_bytes(), weights.read_bytes())
    assert program.scope["w"].tolist() == W.tolist()


def test_weights_go_back_into_onnx():
    text = """<ir_version: 8, opset_import: ["": 17]>
        net (float[N, 2] x) => (float[N, 1] y) <float[2, 1] w = {1, 2}> { y = MatMul(x, w) }"""
    onnx.save(onnx.parser.parse_model(text), "net.onnx")
    program = weir.load("net.onnx")
    program.scope["w"] = program.scope["w"] * 3
    weir.save_onnx(program, "net.onnx", Path("tuned.onnx"))
    (weight,) = onnx.load("tuned.onnx").graph.initializer
    assert onnx.numpy_helper.to_array(weight).tolist() == [[3], [6]]


def test_a_name_may_hold_any_bytes():
    program = weir.load_from_bytes(b'weir 1\ninput "\\xff": i64[]\ny = neg("\\xff")\noutput y\n')
    assert weir.Executor().run(program, {program.inputs[0].name: 4})[0] == -4


@pytest.mark.parametrize("load", [weir.load, weir.load_plugin])
def test_a_bad_file_is_named(load):
    Path("junk.bin").write_bytes(b"\xff" * 64)
    for path, name in (("junk.bin", "junk.bin"), (Path(os.fsdecode(b"gone\xff")), "gone")):
        with pytest.raises(weir.Error, match=name):
            load(path)
    with pytest.raises(TypeError, match=r"pathlib\.Path"):
        load(3)
