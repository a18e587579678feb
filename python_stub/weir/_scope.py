"""The weights of a program."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from weir import _core
from weir._arrays import Array, Value, read_only, to_array, to_tensor
from weir._variable import name_of


class Scope(MutableMapping[str, Array]):
    """Weights by name. Both reading and setting one make a copy."""

    def __init__(self) -> None:
        self._scope = _core.Scope()

    @classmethod
    def _of(cls, scope: _core.Scope) -> "Scope":
        wrapper = cls()
        wrapper._scope = scope
        return wrapper

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        return read_only(to_array(self._scope.get(name)))

    def __setitem__(self, name: str, value: Value) -> None:
        self._scope.set(name_of(name), to_tensor(value, name))

    def __delitem__(self, name: str) -> None:
        if name not in self or not self._scope.erase(name):
            raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._scope.has(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._scope.names())

    def __len__(self) -> int:
        return len(self._scope.names())

    def __eq__(self, other: object) -> bool:
        """Whether the two are the same scope."""
        return isinstance(other, Scope) and self._scope.is_same(other._scope)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is another scope, as that of a dict is another dict."""
        return Scope, (), None, None, iter(self.items())

    def __repr__(self) -> str:
        return f"<weir.Scope of {len(self)} variables>"
