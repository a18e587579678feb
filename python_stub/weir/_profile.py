"""The reports of a profile."""

import html
import json
from collections.abc import Callable
from typing import Any, Literal

from weir import _core
from weir._core import Error

# In the order of the library's ProfileOrder.
_ORDERS = ("execution", "avg", "min", "max", "name")


class Profile:
    """What took the time and the memory of some runs. A notebook shows it as the HTML report."""

    def __init__(self, read: Callable[[], _core.Profile]) -> None:
        self._read = read

    @classmethod
    def _of(cls, profile: _core.Profile) -> "Profile":
        return cls(lambda: profile)

    def _freeze(self) -> None:
        profile = self._read()
        self._read = lambda: profile

    @property
    def runs(self) -> int:
        """The number of runs that it covers, which leaves out the warm-up."""
        return self._read().runs

    @property
    def run_ms(self) -> float:
        """The mean wall time of a run."""
        return self._read().run_ms

    def table(self, order: Literal["execution", "avg", "min", "max", "name"] = "execution") -> str:
        """The Operator Timing Report, as `weir profile` prints it."""
        if order not in _ORDERS:
            raise Error(f"order is {order!r}. Use one of {', '.join(_ORDERS)}.")
        return self._read().table(_ORDERS.index(order))

    def json(self) -> str:
        """All of it, with the keys of docs/profile-format.md."""
        return self._read().json()

    def to_dict(self) -> dict[str, Any]:
        """json(), parsed."""
        return dict(json.loads(self.json()))

    def html(self) -> str:
        """One page that needs no other file and no network."""
        return self._read().html()

    def chrome_trace(self) -> str:
        """Trace Event Format, which Perfetto and chrome://tracing open."""
        return self._read().chrome_trace()

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"<weir.Profile of {self.runs} runs, {self.run_ms:.3g} ms each>"

    def _repr_html_(self) -> str:
        # Without allow-same-origin, the report's scripts and styles cannot reach the notebook.
        return (
            '<iframe title="Weir profile" sandbox="allow-scripts"'
            ' style="width: 100%; height: 720px; border: 0"'
            f' srcdoc="{html.escape(self.html())}"></iframe>'
        )
