"""Writes programs op by op."""

from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import DTypeLike

from weir import _core
from weir._arrays import Value, to_tensor
from weir._op import make_op
from weir._program import Program
from weir._variable import Names, Size, name_of, names_of, to_fields


class Builder:
    """Writes a Program, and makes up the names of its variables. Methods take and return names."""

    def __init__(self) -> None:
        self._builder = _core.Builder()

    def input(
        self, name: str, dtype: DTypeLike | None = None, shape: Iterable[Size] | None = None
    ) -> str:
        """Declares an input. A size is a number, a name or None."""
        return self._builder.input(to_fields(name, dtype, shape))

    def parameter(self, name: str, value: Value) -> str:
        return self._builder.parameter(name_of(name), to_tensor(value, name))

    def constant(self, value: Value) -> str:
        return self._builder.constant(to_tensor(value, "constant"))

    def call(self, type: str, /, *inputs: str, name: str = "", **attrs: Any) -> str:
        """Appends an op with one output. `name` is the op's, and other keywords are attributes."""
        return self.append(type, inputs, [""], name=name, **attrs)[0]

    def append(
        self, type: str, /, inputs: Names, outputs: Names, *, name: str = "", **attrs: Any
    ) -> list[str]:
        """Appends any op. Outputs with empty names get new ones; all are returned."""
        return self._builder.append(make_op(type, inputs, outputs, attrs, name))

    def if_(
        self, condition: str, then_branch: Callable[[], Names], else_branch: Callable[[], Names]
    ) -> list[str]:
        """Each function appends the ops of one branch, and returns that branch's results."""
        return self._builder.if_(
            name_of(condition), lambda: names_of(then_branch()), lambda: names_of(else_branch())
        )

    def while_(self, condition: str, state: Names, body: Callable[..., Names]) -> list[str]:
        """Repeats `body` while the condition holds, and returns the last state.

        The body takes one argument for each part of the state. It returns the next condition,
        followed by the next state.
        """
        return self._builder.while_(
            name_of(condition), names_of(state), lambda names: names_of(body(*names))
        )

    def output(self, *names: str) -> None:
        for name in names_of(names):
            self._builder.output(name)

    def build(self) -> Program:
        """Verifies the program and hands it over, leaving the builder empty."""
        return Program._of(self._builder.build())
