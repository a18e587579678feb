import numpy as np
import pytest
from support import W, X, dense

import weir


def has_onednn():
    try:
        return library_of_fc(dense(), overrides={"fc": "onednn"}) == "onednn"
    except weir.Error:
        return False


def library_of_fc(program, **options):
    steps = weir.Executor(opt_level=0, **options).explain(program, {"x": X})
    return next(step.library for step in steps if step.name == "fc")


needs_onednn = pytest.mark.skipif(not has_onednn(), reason="built without oneDNN")


def test_any_variable_is_fed_or_fetched():
    program, executor = dense(), weir.Executor(weir.CPUPlace())
    y, h = executor.run(program, feed={"x": X}, fetch_list=[program.outputs[0], "h"])
    assert (h.tolist(), y.tolist()) == ((X @ W).tolist(), np.maximum(X @ W, 0).tolist())
    assert executor.run(program, feed={"h": W})[0].tolist() == np.maximum(W, 0).tolist()


def test_explain_describes_each_step():
    executor = weir.Executor(opt_level=0, threads=1, overrides={"type:matmul": "cpu"})
    fc, act = executor.explain(dense(), {"x": X})
    assert executor.threads == 1
    assert (fc.type, fc.library, fc.flops, fc.role) == ("matmul", "cpu", 24, weir.OpRole.Forward)
    assert "override" in fc.reason
    assert (act.inputs, act.output_types) == (["h"], ["f32[2, 3]"])


@needs_onednn
@pytest.mark.parametrize(("wish", "library"), [(True, "onednn"), (False, "cpu")])
def test_use_mkldnn_chooses_the_library(wish, library):
    assert library_of_fc(dense(), use_mkldnn=wish) == library
    weir.set_flags({"FLAGS_use_mkldnn": wish})
    assert library_of_fc(dense()) == library

    weir.set_flags({"FLAGS_use_mkldnn": not wish})
    assert library_of_fc(dense(use_mkldnn=wish)) == library
    program = dense()
    program.global_block().remove_op(0)
    program.global_block().insert_op(0, "matmul", ["x", "w"], "h", name="fc", use_mkldnn=wish)
    assert library_of_fc(program) == library


def test_flags_come_from_code_and_else_the_environment(monkeypatch):
    name = "FLAGS_check_nan_inf"
    monkeypatch.setenv(name, "on")
    for value, in_force in ((0, False), ("", None), (None, True)):
        weir.set_flags({name: value})
        assert weir.get_flags(name) == {name: in_force}
    with pytest.raises(weir.Error, match="NaN"):
        weir.Executor().run(dense(), {"x": X * np.nan}, "h")
    weir.set_flags({"mkldnn_ops_off": "conv,matmul"})
    assert weir.get_flags()["FLAGS_mkldnn_ops_off"] == "conv,matmul"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: weir.set_flags({"FLAGS_fast": 1}), weir.Error, "no flag"),
        (lambda: weir.set_flags({"FLAGS_use_mkldnn": "maybe"}), weir.Error, "not a boolean"),
        (lambda: weir.Executor("tpu"), weir.Error, "tpu"),
        (lambda: weir.Executor(threads=-1), weir.Error, "threads is -1"),
        (lambda: weir.Executor(threads="2"), TypeError, "threads is '2'. Give an int"),
        (lambda: weir.Executor(thread=2), TypeError, "no option 'thread'.* threads"),
        (lambda: weir.Executor(overrides=["fc=cpu"]), TypeError, "Give a dict"),
        (lambda: weir.Executor(tuning="net.tuning"), TypeError, "Tuning.load"),
        (lambda: weir.Executor().run("net.onnx"), TypeError, "weir.load"),
        (lambda: weir.Executor().run(dense(), [X]), TypeError, "Give a dict"),
        (lambda: weir.Executor().run(dense()), weir.Error, 'Feed "x"'),
        (lambda: weir.Executor().run(dense(), {"x": X}, ["z"]), weir.Error, '"z"'),
        (lambda: weir.Executor(memory_budget_bytes=8).run(dense(), {"x": X}), weir.Error, "budget"),
    ],
)
def test_a_mistake_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
