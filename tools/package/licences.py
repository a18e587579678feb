"""Collects the licences of the code that a package holds beside Weir's own."""

import json
import shutil
import sys
from pathlib import Path

from .toolchain import Toolchain

# These are compiled into Weir, so no library file leads to them.
HEADER_PACKAGES = {"cli11", "eigen", "libhwy", "nlohmann_json"}

# The licences of these require a way to their source.
SOURCES = {"eigen": "https://gitlab.com/libeigen/eigen", "libgomp": "https://gcc.gnu.org"}


def write_licences(libraries: list[Path], folder: Path, toolchain: Toolchain) -> None:
    """Writes a folder for each conda package that was used, and an index of them."""
    prefix = toolchain.prefix
    files = {str(library.resolve().relative_to(prefix.resolve())) for library in libraries}
    index = ["Weir is built with these packages of conda-forge. Their terms are in the folders.\n"]
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        name = package["name"]
        if name not in HEADER_PACKAGES and files.isdisjoint(package["files"]):
            continue
        texts = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        texts += Path(package["extracted_package_dir"], "info/licenses").rglob("*")
        if not texts:
            sys.exit(
                f"package: conda's package cache no longer holds the licence of {name}. "
                f"Delete {prefix} and try again."
            )
        (folder / name).mkdir(parents=True)
        for text in filter(Path.is_file, texts):
            shutil.copy(text, folder / name)
        source = f" Source: {SOURCES[name]}" if name in SOURCES else ""
        index.append(f"{name} {package['version']}: {package['license']}.{source}")
    (folder / "README.txt").write_text("\n".join(index) + "\n", encoding="utf-8")
