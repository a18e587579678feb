"""These tests use what `./dev package` left in dist/, as a stranger would."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command outside the checkout, and returns what it prints."""
    folder = tmp_path_factory.mktemp("elsewhere")
    plain = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "FLAGS_", "LD_", "WEIR_PLUGINS"))
    }

    def run(*command, **variables):
        result = subprocess.run(
            command, cwd=folder, env=plain | variables, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def checkout():
    return ROOT


@pytest.fixture(scope="session")
def wheel():
    return newest("weir-*.whl")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The archive, unpacked and then moved."""
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(newest("weir-*.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    (tree,) = folder.iterdir()
    return tree.rename(folder / "moved é")


@pytest.fixture(scope="session")
def build(run, prefix, tmp_path_factory):
    """Builds a CMake project against the archive with the system's compiler."""
    if shutil.which("cmake") is None or shutil.which("c++") is None:
        pytest.skip("the system has no cmake or no c++")

    def build(source):
        folder = tmp_path_factory.mktemp("build")
        run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", folder, "-j", "2")
        return folder

    return build


@pytest.fixture(scope="session")
def plugin(build, prefix):
    return build(prefix / "share/doc/weir/examples/plugin") / "libexample_plugin.so"


@pytest.fixture(scope="session")
def snake_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "snake.weir"
    path.write_text(
        "weir 1\ninput x: f32[1, 2]\nparameter w: f32[2, 2] = {{0, 2}, {3, 0}}\n"
        "h = matmul(x, w)\ny = snake(h)\noutput y\n"
    )
    return path
