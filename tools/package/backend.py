"""The build backend of pyproject.toml: scikit-build-core, then the bundling of libraries."""

import importlib.metadata
import os
import shutil
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

from . import baseline
from .bundle import bundle
from .licences import write_licences
from .toolchain import Toolchain, portable_toolchain, publish, run

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if os.environ.get("WEIR_USE_SYSTEM") == "1":
        return str(build.build_wheel(wheel_directory, config_settings, metadata_directory))

    toolchain = portable_toolchain()
    settings: dict[str, str | list[str]] = {
        f"cmake.define.{name}": value for name, value in toolchain.definitions.items()
    }
    settings["build.tool-args"] = ["-j", str(toolchain.jobs)]
    toolchain.isolate()
    with tempfile.TemporaryDirectory() as scratch:
        name = build.build_wheel(scratch, settings | (config_settings or {}), metadata_directory)
        wheel = make_portable(Path(scratch, name), toolchain)
        publish(wheel, Path(wheel_directory))
        return wheel.name


def make_portable(wheel: Path, toolchain: Toolchain) -> Path:
    """Replaces a wheel by one that holds its libraries, and returns that."""
    scratch = wheel.parent
    run(sys.executable, "-m", "wheel", "unpack", wheel, "--dest", scratch / "tree")
    (tree,) = (scratch / "tree").iterdir()
    package = tree / "weir"
    binaries = [package / "bin/weir", package / "lib/libweir.so", package / "_core.abi3.so"]
    libraries = bundle(binaries, package / "lib", toolchain)

    (metadata,) = tree.glob("*.dist-info")
    licences = metadata / "licenses/third-party"
    write_licences(libraries, licences, toolchain)
    (licences / "nanobind").mkdir()
    for file in importlib.metadata.files("nanobind") or []:
        if file.parent.name == "licenses":
            shutil.copy(str(file.locate()), licences / "nanobind")

    run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", scratch)
    tagging = ["tags", "--remove", "--platform-tag", baseline.PLATFORM_TAG]
    return scratch / run(sys.executable, "-m", "wheel", *tagging, wheel).strip()
