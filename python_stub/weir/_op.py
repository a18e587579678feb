"""Ops and their attributes."""

import enum
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from weir import _core
from weir._arrays import read_only, to_array, to_tensor
from weir._core import Error
from weir._variable import Names, names_of, text_of


class OpRole(enum.IntEnum):
    """The part of a training step that an op belongs to, with Paddle's names and values."""

    Forward = 0
    Backward = 1
    Optimize = 2
    RPC = 4
    Dist = 8
    LRSched = 16
    OptimizeLRSched = 18
    Loss = 256
    LossBackward = 257
    NotSpecified = 4096


def _to_role(value: Any) -> OpRole:
    try:
        return OpRole(value)
    except ValueError:
        raise Error(f"op_role is {value!r}. Use a member of weir.OpRole.") from None


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _to_attribute(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        items = [_plain(item) for item in value]
        if all(isinstance(item, int) for item in items):
            return [int(item) for item in items]
        if all(isinstance(item, int | float) for item in items):
            return [float(item) for item in items]
        if all(isinstance(item, str) for item in items):
            return items
    elif isinstance(_plain(value), int | float | str):
        return _plain(value)
    elif hasattr(value, "__dlpack__"):
        return to_tensor(value, name).clone()
    raise TypeError(
        f"the attribute {name!r} is {value!r}. Give a bool, a number, a str, a list of numbers or"
        " of str, or an array."
    )


def _from_attribute(value: Any) -> Any:
    return read_only(to_array(value.clone())) if isinstance(value, _core.Tensor) else value


def _update_attributes(op: _core.Op, changes: Mapping[str, Any]) -> None:
    attributes = op.attributes
    for name, value in changes.items():
        if name == "op_role":
            op.role = int(OpRole.Forward if value is None else _to_role(value))
        elif value is None:
            attributes.pop(name, None)
        else:
            attributes[name] = _to_attribute(name, value)
    op.attributes = attributes


def make_op(
    type: str,
    inputs: Names | None,
    outputs: Names | None,
    attrs: Mapping[str, Any],
    name: str,
    blocks: Iterable[int] = (),
) -> _core.Op:
    op = _core.Op()
    op.type = text_of(type, "the op's type")
    op.name = text_of(name, "the op's name")
    op.inputs = names_of(inputs)
    op.outputs = names_of(outputs)
    op.blocks = list(blocks)
    _update_attributes(op, attrs)
    return op


class Op:
    """An op of a block. It follows the op through edits, and raises once that is removed."""

    def __init__(self, model: _core.Model, block: int, name: str, index: int) -> None:
        self._model = model
        self._block = block
        self._name = name
        self._last_index = index

    def _read(self) -> _core.Op:
        return self._model.op(self._block, self.idx)

    def _change(self, field: str, value: object) -> None:
        op = self._read()
        setattr(op, field, value)
        self._model.replace_op(self._block, op)

    @property
    def name(self) -> str:
        """Unique in the program. Overrides match it, and reports show it."""
        return self._name

    @property
    def idx(self) -> int:
        """Its present position in its block."""
        self._last_index = self._model.find_op(self._block, self._name, self._last_index)
        return self._last_index

    @property
    def type(self) -> str:
        return self._read().type

    @type.setter
    def type(self, value: str) -> None:
        self._change("type", text_of(value, "the op's type"))

    @property
    def inputs(self) -> tuple[str, ...]:
        """An empty name stands for an optional input that is left out."""
        return tuple(self._read().inputs)

    @inputs.setter
    def inputs(self, value: Names) -> None:
        self._change("inputs", names_of(value))

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self._read().outputs)

    @outputs.setter
    def outputs(self, value: Names) -> None:
        self._change("outputs", names_of(value))

    @property
    def blocks(self) -> tuple[int, ...]:
        """Indices of the blocks that it owns: then and else for `if`, the body for `while`."""
        return tuple(self._read().blocks)

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The attributes that are set, and `op_role`."""
        op = self._read()
        values = {name: _from_attribute(value) for name, value in op.attributes.items()}
        return MappingProxyType({**values, "op_role": OpRole(op.role)})

    def attr(self, name: str) -> Any:
        attrs = self.attrs
        if name not in attrs:
            raise Error(f"the op {self._name!r} does not set {name!r}. It has {', '.join(attrs)}.")
        return attrs[name]

    def set_attr(self, name: str, value: Any) -> None:
        """Sets an attribute, or with None returns it to its default."""
        op = self._read()
        _update_attributes(op, {name: value})
        self._model.replace_op(self._block, op)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and (self._model, self._name) == (other._model, other._name)

    def __hash__(self) -> int:
        return hash((self._model, self._name))

    def __repr__(self) -> str:
        try:
            op = self._read()
        except Error:
            return f"<weir.Op {self._name!r}, removed>"
        results = f"{', '.join(op.outputs)} = " if op.outputs else ""
        return f"<weir.Op {self._name!r}: {results}{op.type}({', '.join(op.inputs)})>"
