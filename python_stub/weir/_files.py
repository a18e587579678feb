"""Reads and writes models, and loads plugins."""

import os

from weir import _core
from weir._options import StrPath
from weir._program import Program, model_of


def _checked(path: StrPath) -> StrPath:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"the path is a {type(path).__name__}. Give a str or a pathlib.Path.")
    if "\0" in os.fsdecode(path):
        raise _core.Error(f"the path {os.fsdecode(path)!r} holds a NUL. Remove it.")
    return path


def load(path: StrPath) -> Program:
    """Reads ONNX, a Paddle inference model or Weir's own formats, from a file or its folder.

    Large weights are read when first needed, so do not rewrite the file in place meanwhile.
    """
    return Program._of(_core.load(_checked(path)))


def load_from_bytes(model: bytes, weights: bytes = b"") -> Program:
    """As load(). `weights` is a Weir program's safetensors, or a Paddle program's .pdiparams."""
    for data in (model, weights):
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"got a {type(data).__name__}. Give bytes, or use load() for a path.")
    return Program._from_bytes(bytes(model), bytes(weights))


def save(program: Program, path: StrPath) -> None:
    """Writes `.weir` text or `.weirpb` protobuf, with the weights in a safetensors file."""
    _core.save(model_of(program), _checked(path))


def save_onnx(program: Program, source: StrPath, path: StrPath) -> None:
    """Writes the ONNX model at `source` to `path`, with the weights of a program loaded from it."""
    _core.save_onnx(model_of(program), _checked(source), _checked(path))


def load_plugin(path: StrPath) -> None:
    """Adds a plugin's ops and kernel libraries to this process, for good."""
    _core.load_plugin(_checked(path))
