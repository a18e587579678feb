"""Checks that libweir exports what the installed headers declare, and nothing else.

usage: check_exports.py NM LIBRARY LIBRARY_WITH_ALL_NAMES HEADER...
"""

import re
import subprocess
import sys
from pathlib import Path

# Classes that a header names and does not define.
OPAQUE = {"Impl", "State", "Storage"}
PRIVATE_OVERLOADS = {"weir::Verify(weir::Program const&, weir::OpRegistry const&)"}


def symbols(nm, library):
    """Returns each symbol that the library defines, and whether it is inline."""
    command = [nm, "--dynamic", "--defined-only", "--demangle", library]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = (line.split(" ", 2) for line in lines)
    return {name: kind in "WVu" for _, kind, name in rows}


def is_declared(symbol, words):
    if symbol in PRIVATE_OVERLOADS:
        return False
    symbol = re.sub(r"^typeinfo (name )?for |\[abi:\w+\]", "", symbol)
    names = {name for path in re.findall(r"weir::([\w:]+)", symbol) for name in path.split("::")}
    return symbol.startswith("weir::") and names - {""} <= words - OPAQUE


def main(nm, library, whole_library, *headers):
    code = re.sub(r'//.*|".*"', "", "".join(Path(header).read_text() for header in headers))
    words = set(re.findall(r"\w+", code)) - {"pattern"}  # A field, and a private namespace.
    exported = symbols(nm, library)
    faults = [f"exported, but private: {s}" for s in exported if not is_declared(s, words)]
    faults += [
        f"declared, but hidden: {symbol}"
        for symbol, is_inline in symbols(nm, whole_library).items()
        if not is_inline and symbol not in exported and is_declared(symbol, words)
    ]
    if faults or not exported:
        sys.exit("\n".join([*faults, "Mend cmake/Exports.map."]))


if __name__ == "__main__":
    main(*sys.argv[1:])
