"""Makes the archive for C++ and the wheel for Python."""

import argparse
import re
import sys
import tarfile
import tempfile
from pathlib import Path

from .bundle import bundle
from .licences import write_licences
from .toolchain import ROOT, Toolchain, portable_toolchain, publish, run

# At the depth of build/, so that ccache finds the objects of that.
BUILD_DIR = ROOT / "build-archive"


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make_archive(scratch: Path, toolchain: Toolchain) -> Path:
    cmake = toolchain.tool("cmake")
    definitions = toolchain.definitions | {"CMAKE_INSTALL_LIBDIR": "lib"}
    options = [f"-D{name}={value}" for name, value in definitions.items()]
    run(cmake, "--fresh", "-S", ROOT, "-B", BUILD_DIR, "-G", "Ninja", *options)
    run(cmake, "--build", BUILD_DIR, "-j", str(toolchain.jobs), "--target", "weir", "weir_cli")

    cache = (BUILD_DIR / "CMakeCache.txt").read_text(encoding="utf-8")
    (version,) = re.findall(r"^CMAKE_PROJECT_VERSION:STATIC=(.*)", cache, re.MULTILINE)
    tree = scratch / f"weir-{version}-linux-x86_64"
    run(cmake, "--install", BUILD_DIR, "--prefix", tree)
    libraries = bundle([tree / "bin/weir", tree / "lib/libweir.so"], tree / "lib", toolchain)
    write_licences(libraries, tree / "share/doc/weir/third-party", toolchain)

    path = scratch / f"{tree.name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, tree.name, filter=without_owner)
    return path


def make_wheel(scratch: Path) -> Path:
    # With the flags of build/, ccache has the objects already.
    options = ["--no-deps", "--config-settings", "cmake.define.WEIR_WARNINGS_AS_ERRORS=ON"]
    run(sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", scratch, ROOT)
    (wheel,) = scratch.glob("*.whl")
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=ROOT / "dist", help="(default: dist)")
    parser.add_argument("--only", choices=["archive", "wheel"], help="make just this one")
    args = parser.parse_args()

    toolchain = portable_toolchain()
    toolchain.isolate()
    with tempfile.TemporaryDirectory() as scratch:
        if args.only != "wheel":
            print("package: making the archive", file=sys.stderr)
            print(publish(make_archive(Path(scratch), toolchain), args.output_dir))
        if args.only != "archive":
            print("package: making the wheel", file=sys.stderr)
            print(publish(make_wheel(Path(scratch)), args.output_dir))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
