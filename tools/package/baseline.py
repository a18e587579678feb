"""The oldest system that the packages run on: Ubuntu 22.04, with the libstdc++ of GCC 12."""

import re
import sys
from pathlib import Path

from . import elf

PLATFORM_TAG = "manylinux_2_35_x86_64"

SYSTEM_LIBRARIES = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z)\.so\..*|ld-linux.*")
NEWEST_VERSIONS = {
    "GLIBC": (2, 35),
    "GLIBCXX": (3, 4, 30),
    "CXXABI": (1, 3, 13),
    "GCC": (12, 0, 0),
    "ZLIB": (1, 2, 9),
}

# Prebuilt libraries call the first where GCC 12 would have called the second, std::terminate.
OLDER_SYMBOLS = {"__cxa_call_terminate": "_ZSt9terminatev"}
OLDER_SYMBOLS_VERSION = "GLIBCXX_3.4"


def is_too_new(version: elf.NeededVersion) -> bool:
    family, _, number = version.name.rpartition("_")
    if family not in NEWEST_VERSIONS or not number[0].isdigit():
        return False
    return tuple(map(int, number.split("."))) > NEWEST_VERSIONS[family]


def lower_versions(path: Path) -> None:
    """Lowers the versions that only OLDER_SYMBOLS need. The caller renames those symbols."""
    versions = list(elf.needed_versions(path))
    by_name = {(version.library, version.name): version for version in versions}
    for version in filter(is_too_new, versions):
        older = by_name.get((version.library, OLDER_SYMBOLS_VERSION))
        missing = version.symbols - OLDER_SYMBOLS.keys()
        if missing or older is None:
            sys.exit(
                f"package: {path.name} needs {version.name} for {sorted(missing)}, which "
                f"{PLATFORM_TAG} lacks. Supply them in platform/portable, or raise the baseline."
            )
        elf.replace_version(path, version, older)
