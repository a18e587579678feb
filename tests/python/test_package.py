import pickle
import re

from support import ROOT, output_of, python

import weir


def test_the_manual_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)
    assert names["profile"].runs == 9


def test_the_example_trains_and_profiles():
    result = python(ROOT / "examples/run_model.py")
    assert (result.returncode, result.stderr) == (0, "")
    before, after = map(float, re.findall(r"training: (\S+)", result.stdout))
    assert before < 0.8 < 0.95 < after
    assert "Operator Timing Report" in result.stdout


def test_the_module_starts_the_command():
    version = python("-m", "weir", "--version")
    assert version.returncode == 0
    assert weir.__version__ in version.stdout.split()
    assert python("-m", "weir", "levitate").returncode == 2


def test_onnx_is_not_imported_and_works_afterwards():
    script = """
        import sys, weir
        print(sorted({"onnx", "torch", "ml_dtypes"} & set(sys.modules)))
        import onnx.helper, weir.backend
        node = onnx.helper.make_node("Neg", ["x"], ["y"])
        print(weir.backend.run_node(node, [3], opset_version=13).y)
    """
    assert output_of(script).split() == ["[]", "-3"]


def test_all_lists_the_public_names():
    public = {name for name in vars(weir) if not name.startswith("_")} - {"backend"}
    assert public | {"__version__"} == set(weir.__all__)


def test_an_error_crosses_processes():
    error = pickle.loads(pickle.dumps(weir.Error("why")))
    assert (type(error), str(error)) == (weir.Error, "why")
