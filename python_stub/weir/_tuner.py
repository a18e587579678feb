"""Chooses kernels by measurement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from weir import _core
from weir._arrays import Feed, to_tensors
from weir._core import Tuning
from weir._options import TuneOptions
from weir._program import Program, model_of
from weir._variable import Names, names_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class KernelChange:
    """A problem that another kernel now serves. Its times are of all its steps in a run."""

    problem: str
    from_kernel: str
    to_kernel: str
    from_ms: float
    to_ms: float


@dataclass(frozen=True)
class TuneResult:
    """The tuning, the times of a run without and with it, and what was turned down."""

    tuning: Tuning
    timed_problems: int
    changes: list[KernelChange]
    automatic_ms: float
    tuned_ms: float
    rejected: list[str]


def tune(
    program: Program,
    feed: Feed | None = None,
    fetch_list: Names | None = None,
    *,
    progress: Callable[[str, float], object] | None = None,
    **options: Unpack[TuneOptions],
) -> TuneResult:
    """Times the kernels that could serve each step, and chooses for the whole program.

    `progress` is told what begins now, and the share of the work that is done. The options are
    those of an Executor, and `seconds`, about how long to spend on timed runs.
    """
    fields = _core.tune(
        model_of(program), to_tensors(feed), names_of(fetch_list), options, progress
    )
    fields["changes"] = [KernelChange(*change) for change in fields["changes"]]
    return TuneResult(**fields)
