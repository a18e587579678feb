"""The compiler and libraries of ./dev, with which both packages are built."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# What another environment has set must not reach the build.
BUILD_VARIABLES = re.compile(
    r"CC|CXX|(C|CXX|CPP|LD)FLAGS|CPATH|(CPLUS_INCLUDE|LIBRARY)_PATH|CMAKE_.*|CONDA_PREFIX"
)


def run(*command: str | Path) -> str:
    """Returns what a command prints, and lets its messages through. Exits if it fails."""
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout[-8000:]}package: this failed: {shlex.join(map(str, command))}")
    return result.stdout


def publish(file: Path, folder: Path) -> Path:
    """Copies a file into a folder, where it appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{file.name}.part"
    shutil.copy(file, partial)
    return partial.replace(folder / file.name)


@dataclass(frozen=True)
class Toolchain:
    # CMake's variables and their values.
    definitions: dict[str, str]

    @property
    def prefix(self) -> Path:
        return Path(self.definitions["CMAKE_PREFIX_PATH"])

    @property
    def jobs(self) -> int:
        return int(os.environ.get("WEIR_JOBS") or len(os.sched_getaffinity(0)))

    def isolate(self) -> None:
        """Makes the programs that this process starts use this toolchain and no other."""
        for name in filter(BUILD_VARIABLES.fullmatch, list(os.environ)):
            del os.environ[name]
        folders = [str(self.prefix / "bin"), str(Path(sys.prefix, "bin")), os.environ["PATH"]]
        os.environ["PATH"] = os.pathsep.join(folders)

    def tool(self, name: str) -> Path:
        """Returns a program of the environment, such as `cmake` or `strip`."""
        for path in (name, f"x86_64-conda-linux-gnu-{name}"):
            if (self.prefix / "bin" / path).exists():
                return self.prefix / "bin" / path
        sys.exit(f"package: {self.prefix} has no {name}. Delete that folder and try again.")


def portable_toolchain() -> Toolchain:
    """Creates the build environment, unless it exists."""
    options = run(ROOT / "dev", "toolchain").splitlines()
    definitions = dict(option.removeprefix("-D").split("=", 1) for option in options)
    return Toolchain(definitions | {"WEIR_PORTABLE": "ON", "WEIR_BUILD_TESTS": "OFF"})
