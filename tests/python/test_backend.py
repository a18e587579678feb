import importlib
import unittest

import numpy as np
import onnx.backend.test
import onnx.parser
import pytest

import weir
import weir.backend

# The runner computes the cases of every op that it imports, which for all of them is slow.
OPS = ["add", "conv", "gather", "if_", "matmul", "softmax", "topk", "where"]

SUBTRACT = """<ir_version: 8, opset_import: ["": 17]>
    net (int64[N] a, int64[N] b) => (int64[N] y) { y = Sub(a, b) }"""


def test_the_standards_runner_drives_it(monkeypatch):
    def import_some(package):
        for op in OPS:
            importlib.import_module(f"{package.__name__}.{op}")

    monkeypatch.setattr(onnx.backend.test.loader, "import_recursive", import_some)
    runner = onnx.backend.test.BackendTest(weir.backend, __name__).exclude("_seq|_opt")
    cases = runner.test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(cases).run(result)
    assert result.errors + result.failures == []
    assert result.testsRun - len(result.skipped) >= 40


@pytest.mark.parametrize("inputs", [[[5], [3]], {"b": [3], "a": [5]}])
def test_inputs_and_outputs_go_by_position_or_name(inputs):
    outputs = weir.backend.run_model(onnx.parser.parse_model(SUBTRACT), inputs, threads=1)
    assert outputs[0].tolist() == outputs["y"].tolist() == [2]


def test_one_node_runs():
    node = onnx.helper.make_node("Clip", ["x", "", "max"], ["y"])
    (y,) = weir.backend.run_node(node, [np.float32([1, 5]), np.float32(2)], opset_version=13)
    assert y.tolist() == [1, 2]


def test_what_cannot_run_is_refused():
    model = onnx.parser.parse_model(SUBTRACT)
    assert weir.backend.is_compatible(model)
    assert not weir.backend.is_compatible(model, "CUDA")
    with pytest.raises(weir.Error, match="one for each of"):
        weir.backend.prepare(model).run(np.int64([1]))
    model.graph.node[0].op_type = "Levitate"
    assert not weir.backend.is_compatible(model)
    with pytest.raises(weir.Error, match="Levitate"):
        weir.backend.prepare(model)
