"""Copies the libraries that binaries need beside them, under names that no other copy has.

A process may hold its own protobuf, ONNX or oneDNN, of other versions. Both the files and their
symbols are renamed, so that neither side can bind to the other.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import baseline, elf
from .toolchain import Toolchain, run

# Two OpenMP runtimes would compete for the cores, so this is shared with whoever loads it first.
OPENMP = "libgomp.so.1"


def private_name(library: str) -> str:
    return library if library == OPENMP else f"libweir-{library.removeprefix('lib')}"


def find_libraries(binaries: list[Path], folder: Path) -> list[Path]:
    """Returns the files in `folder` that the binaries need, directly or not."""
    known = {binary.name for binary in binaries}
    files = list(binaries)
    for file in files:
        for name in elf.needed_libraries(file):
            if name in known or baseline.SYSTEM_LIBRARIES.fullmatch(name):
                continue
            if not (folder / name).exists():
                sys.exit(f"package: {file.name} needs {name}, which is not in {folder}.")
            known.add(name)
            files.append(folder / name)
    return files[len(binaries) :]


def defined_symbols(library: Path, toolchain: Toolchain) -> set[str]:
    options = ["--dynamic", "--defined-only", "--just-symbols", "--without-symbol-versions"]
    return set(run(toolchain.tool("nm"), *options, library).split())


def private_symbols(libraries: list[Path], toolchain: Toolchain) -> dict[str, str]:
    symbols: set[str] = set()
    for library in libraries:
        if library.name != OPENMP:
            symbols |= defined_symbols(library, toolchain)
    # Some of the standard library's templates are instantiated in both.
    symbols -= defined_symbols(toolchain.prefix / "lib/libstdc++.so", toolchain)
    return {symbol: f"{symbol}.weir" for symbol in symbols}


def bundle(binaries: list[Path], folder: Path, toolchain: Toolchain) -> list[Path]:
    """Fills `folder` and points the binaries to it. Returns the originals of the libraries."""
    libraries = find_libraries(binaries, toolchain.prefix / "lib")
    copies = [folder / private_name(library.name) for library in libraries]
    for library, copy in zip(libraries, copies, strict=True):
        shutil.copy(library, copy)

    with tempfile.NamedTemporaryFile("w") as renames:
        for old, new in (private_symbols(libraries, toolchain) | baseline.OLDER_SYMBOLS).items():
            print(old, new, file=renames)
        renames.flush()
        bundled = {library.name for library in libraries} - {OPENMP}
        for file in binaries + copies:
            run(toolchain.tool("strip"), "--strip-unneeded", file)
            baseline.lower_versions(file)
            # One change to a call: patchelf does not combine all of them safely.
            run("patchelf", "--rename-dynamic-symbols", renames.name, file)
            if file in copies:
                run("patchelf", "--set-soname", file.name, file)
            replacements = [
                word
                for name in sorted(bundled.intersection(elf.needed_libraries(file)))
                for word in ("--replace-needed", name, private_name(name))
            ]
            if replacements:
                run("patchelf", *replacements, file)
            # An old-style run path outranks LD_LIBRARY_PATH. Removing it first wipes its text.
            run_path = f"$ORIGIN/{os.path.relpath(folder, file.parent)}"
            run("patchelf", "--remove-rpath", file)
            run("patchelf", "--force-rpath", "--set-rpath", run_path, file)
    return libraries
