"""Arrays as the library's tensors, and back."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weir import _core
from weir._core import Error

WEIR_DTYPES: dict[str, str] = {
    "float32": "f32",
    "float64": "f64",
    "float16": "f16",
    "bfloat16": "bf16",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "bool": "bool",
}
# NumPy is slow to give a dtype's name.
_NATIVE_DTYPES = {np.dtype(name): own for name, own in WEIR_DTYPES.items() if own != "bf16"}


class SupportsDlpack(Protocol):
    def __dlpack__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Value: TypeAlias = ArrayLike | SupportsDlpack
# Type checkers see a dict of arrays of several dtypes as one of objects.
Feed: TypeAlias = Mapping[str, Any]


def _view_dlpack(producer: Any) -> tuple[Array, str]:
    try:
        capsule = producer.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__()
    return _core.view_dlpack(capsule)


def _view(value: Value) -> tuple[Array, str]:
    """Returns the elements in native byte order, with bf16 as uint16, and Weir's name of them."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        return _view_dlpack(value)
    array = np.asarray(value)
    if array.dtype in _NATIVE_DTYPES:
        return array, _NATIVE_DTYPES[array.dtype]
    if array.dtype.name not in WEIR_DTYPES:
        raise Error(f"Weir has no dtype {array.dtype}. Give an array of floats, integers or bools.")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    dtype = WEIR_DTYPES[array.dtype.name]
    return (array.view(np.uint16) if dtype == "bf16" else array), dtype


def to_tensor(value: Value, name: str) -> _core.Tensor:
    """Borrows the value's memory, unless the library cannot read it as it lies."""
    try:
        array, dtype = _view(value)
        flags = array.flags
        if not (flags.c_contiguous and flags.aligned):
            array = array.copy(order="C")
        # A view of other bytes as bools may hold more than 0 and 1.
        if dtype == "bool" and array.view(np.uint8).max(initial=0) > 1:
            array = array.view(np.uint8).astype(np.bool_)
        return _core.Tensor.borrow(array, dtype)
    except (RuntimeError, BufferError, ValueError) as error:
        raise Error(f"cannot read the value of {name!r}: {error}") from error


def to_tensors(feed: Feed | None) -> dict[str, _core.Tensor]:
    if feed is None:
        return {}
    if not isinstance(feed, Mapping):
        raise TypeError(f"a feed is a {type(feed).__name__}. Give a dict from names to arrays.")
    for name in feed:
        if not isinstance(name, str):
            raise TypeError(f"a feed has the key {name!r}. Give the input's name, as a str.")
    return {name: to_tensor(value, name) for name, value in feed.items()}


def to_array(tensor: _core.Tensor) -> Array:
    """Returns an array that shares the tensor's memory, and keeps it alive."""
    array = tensor.to_array()
    if tensor.dtype != "bf16":
        return array
    try:
        import ml_dtypes
    except ImportError:
        raise Error(
            "NumPy has no bfloat16 of its own. Install ml_dtypes, or cast to f32 in the program."
        ) from None
    return array.view(ml_dtypes.bfloat16)


def read_only(array: Array) -> Array:
    """Marks a copy, so that a write that could have no effect fails."""
    array.flags.writeable = False
    return array
