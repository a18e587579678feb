"""Variables, their types and their names."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from weir._arrays import WEIR_DTYPES
from weir._core import Error

Size: TypeAlias = int | str | None
VariableFields: TypeAlias = tuple[str, str, tuple[Size, ...] | None]

_NUMPY_DTYPES = {own: name for name, own in WEIR_DTYPES.items()}


@dataclass(frozen=True)
class Variable:
    """A name, with NumPy's name of its dtype and its sizes. None stands for what is not known."""

    name: str
    dtype: str | None
    shape: tuple[Size, ...] | None


Names: TypeAlias = str | Variable | Iterable[str | Variable]


def from_fields(fields: VariableFields) -> Variable:
    name, dtype, shape = fields
    return Variable(name, _NUMPY_DTYPES.get(dtype), shape)


def to_fields(name: str, dtype: DTypeLike | None, shape: Iterable[Size] | None) -> VariableFields:
    if isinstance(shape, str | int):
        raise TypeError(f"the shape of {name!r} is {shape!r}. Give a list of sizes.")
    sizes = None if shape is None else tuple(_to_size(name, size) for size in shape)
    return name_of(name), "?" if dtype is None else _to_dtype(name, dtype), sizes


def _to_dtype(name: str, dtype: DTypeLike) -> str:
    # Short names are refused: "i8" is one type to NumPy and another to Weir.
    spelt = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    if spelt not in WEIR_DTYPES:
        raise Error(f"the dtype of {name!r} is {spelt!r}. Use one of {', '.join(WEIR_DTYPES)}.")
    return WEIR_DTYPES[spelt]


def _to_size(name: str, size: Size) -> Size:
    if size is None or isinstance(size, str):
        return size
    number = operator.index(size)
    if not -1 <= number < 2**63:
        raise Error(f"{name!r} has the size {number}. Use 0 or more, a name, or None if unknown.")
    return None if number == -1 else number


def text_of(value: str, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} is {value!r}. Give a str.")
    return value


def name_of(variable: str | Variable) -> str:
    name = variable.name if isinstance(variable, Variable) else variable
    if not isinstance(name, str):
        raise TypeError(f"a variable is given as a {type(name).__name__}. Give its name.")
    return name


def names_of(variables: Names | None) -> list[str]:
    if variables is None:
        return []
    if isinstance(variables, str | Variable):
        return [name_of(variables)]
    return [name_of(variable) for variable in variables]
