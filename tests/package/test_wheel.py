import os
import sys

import pytest

# Each peer does some work, since a clash of symbols may show only in a call.
PEERS = {
    "onnx": "import onnx; onnx.checker.check_model(onnx.load('m.onnx'), full_check=True)",
    "onnxruntime": "import onnxruntime; onnxruntime.InferenceSession('m.onnx').run(None, feed)",
    "torch": "import torch; torch.nn.Conv2d(8, 8, 3)(torch.ones(4, 8, 64, 64)).sum().backward()",
}
MAKE_MODEL = """
import onnx.parser
header = '<ir_version: 8, opset_import: ["": 17]>'
graph = 'g (float[256, 256] x) => (float[256, 256] y) { y = MatMul(x, x) }'
onnx.save(onnx.parser.parse_model(header + graph), 'm.onnx')
"""
MAKE_FEED = "import numpy; feed = {'x': numpy.ones((256, 256), 'f')}"
USE_WEIR = """
import weir
for switch in (False, True):
    weir.set_flags({'FLAGS_use_mkldnn': switch})
    assert (weir.Executor(weir.CPUPlace()).run(weir.load('m.onnx'), feed=feed)[0] == 256).all()
"""


def install(run, folder, requirement):
    """Returns the programs of a new virtual environment."""
    run(os.environ.get("WEIR_TEST_PYTHON", sys.executable), "-m", "venv", folder)
    run(folder / "bin/pip", "install", requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def programs(run, wheel, tmp_path_factory):
    return install(run, tmp_path_factory.mktemp("venv é"), wheel)


def assert_works(run, programs, checkout):
    assert "Operator Timing Report" in run(programs / "weir", "demo")
    script = (checkout / "examples/run_model.py").read_text()
    assert "Operator Timing Report" in run(programs / "python", "-c", script)


def test_the_wheel_runs_trains_and_profiles(run, programs, checkout):
    assert_works(run, programs, checkout)


def test_so_does_an_installation_from_git(run, checkout, tmp_path):
    assert_works(run, install(run, tmp_path, f"git+{checkout.as_uri()}"), checkout)


def test_it_maps_no_library_of_the_build_environment(run, programs):
    maps = run(programs / "python", "-c", "import weir; print(open('/proc/self/maps').read())")
    assert "libweir-dnnl" in maps
    assert "/envs/build-" not in maps


def test_a_plugin_built_against_the_archive_loads(run, programs, plugin, snake_model):
    script = "import sys, weir; weir.load_plugin(sys.argv[1]); weir.load(sys.argv[2]); print('ok')"
    assert run(programs / "python", "-c", script, plugin, snake_model) == "ok\n"


@pytest.mark.parametrize("peer", PEERS)
def test_it_shares_a_process_with(run, programs, peer):
    run(programs / "pip", "install", "onnx>=1.23", peer)
    run(programs / "python", "-c", MAKE_MODEL)
    for order in ([PEERS[peer], USE_WEIR], [USE_WEIR, PEERS[peer]]):
        run(programs / "python", "-c", "\n".join([MAKE_FEED, *order, *order]))
