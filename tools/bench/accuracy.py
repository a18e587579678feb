"""Checks Weir's outputs against the reference's."""

from dataclasses import replace

import numpy as np

from tools.bench.cases import Job
from tools.bench.engine import Engine, EngineError, peer_engine
from tools.bench.peer_worker import Array

REFERENCE = "onnxruntime"
# As a share of an output's largest magnitude.
TOLERANCE = 1e-4


def relative_error(got: Array, want: Array) -> float:
    """Returns the largest difference as a share of the largest magnitude. Integers must match."""
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if not differs.any():
        return 0
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    if want.dtype.kind != "f" or scale == 0:
        return np.inf
    return float(np.abs(got[differs].astype(np.float64) - want[differs]).max() / scale)


def largest_error(actual: list[Array], expected: list[Array]) -> float:
    """Returns the worst relative error of any output. Raises if one is out of tolerance."""
    if len(actual) != len(expected):
        raise EngineError(f"{len(actual)} outputs instead of {len(expected)}")
    errors = []
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise EngineError(
                f"output {index} is {got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
            )
        error = relative_error(got, want)
        # Written so that a NaN fails.
        if not error <= TOLERANCE:
            raise EngineError(f"output {index} is off by {error:.1e} of its largest value")
        errors.append(error)
    return max(errors)


def check(
    label: str,
    jobs: list[Job],
    engines: list[Engine],
    peer: Engine | None = None,
    *,
    optimize_peer: bool = True,
) -> bool:
    """Runs each job on each engine, prints the result, and says whether all were right."""
    peer = peer or peer_engine(REFERENCE)
    errors = []
    failures = []
    for job in jobs:
        expected = peer.outputs(job if optimize_peer else replace(job, optimize=False))
        for engine in engines:
            try:
                errors.append(largest_error(engine.outputs(job), expected))
            except EngineError as error:
                setting = f"{job.inputs.name}, --opt-level {int(job.optimize)}"
                failures.append(f"  {engine.name} ({setting}): {error}")
    if failures:
        print(f"{label}: FAILED", *failures, sep="\n", flush=True)
    else:
        print(f"{label}: within {max(errors):.1e} of {peer.name} in {len(errors)} runs", flush=True)
    return not failures
