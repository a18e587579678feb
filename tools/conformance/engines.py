"""Runs the node tests in Weir and in ONNX Runtime, by the same tolerances."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from tools.conformance.node_tests import ERRATA, FOLDER, NodeTest

STATUSES = ("passed", "refused", "failed", "wrong", "random", "disputed")


class CrashError(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    status: str
    message: str = ""


def explained(test: NodeTest, verdict: Verdict) -> Verdict:
    """Sets apart the differences that are no fault of a runtime. They do not count as passes."""
    if verdict.status != "wrong":
        return verdict
    if test.name in ERRATA:
        return Verdict("disputed", ERRATA[test.name])
    return Verdict("random", "It draws random numbers") if test.is_random else verdict


def check_with_weir(weir: Path, folders: list[Path], use_mkldnn: bool) -> dict[str, Verdict]:
    parent = folders[0].parent
    command = [str(weir), "check", "--json", "-", *(folder.name for folder in folders)]
    environment = {**os.environ, "FLAGS_use_mkldnn": str(int(use_mkldnn))}
    done = subprocess.run(
        command, cwd=parent, env=environment, capture_output=True, text=True, check=False
    )
    if not done.stdout:
        raise CrashError(
            f"weir check ended with {done.returncode} and no report. {done.stderr.strip()}\n"
            f"Run it on each folder in {parent} to find the test."
        )
    cases = json.loads(done.stdout)["cases"]
    return {case["path"]: Verdict(case["status"], case["message"]) for case in cases}


def run_weir(weir: Path, tests: list[NodeTest], use_mkldnn: bool) -> dict[str, Verdict]:
    verdicts = check_with_weir(weir, [FOLDER / test.name for test in tests], use_mkldnn)
    return {test.name: explained(test, verdicts[test.name]) for test in tests}


def open_with_peer(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def read_tensors(data_set: Path, role: str) -> list[NDArray[Any]]:
    count = len(list(data_set.glob(f"{role}_*.pb")))
    protos = [onnx.load_tensor(data_set / f"{role}_{index}.pb") for index in range(count)]
    return [onnx.numpy_helper.to_array(proto) for proto in protos]


def matches(actual: NDArray[Any], expected: NDArray[Any], tolerances: dict[str, float]) -> bool:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    rtol, atol = tolerances.get("rtol", 1e-3), tolerances.get("atol", 1e-7)
    return np.allclose(actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True)


def check_with_peer(folder: Path) -> Verdict:
    settings = folder / "data.json"
    tolerances = json.loads(settings.read_text()) if settings.exists() else {}
    on_error = "refused"
    try:
        session = open_with_peer(folder / "model.onnx")
        on_error = "failed"
        names = [value.name for value in session.get_inputs()]
        for data_set in folder.glob("test_data_set_*"):
            feeds = dict(zip(names, read_tensors(data_set, "input"), strict=True))
            pairs = zip(session.run(None, feeds), read_tensors(data_set, "output"), strict=True)
            if not all(matches(actual, expected, tolerances) for actual, expected in pairs):
                return Verdict("wrong")
    except Exception as error:  # Its exceptions have no narrower base.
        return Verdict(on_error, str(error))
    return Verdict("passed")


def run_peer(tests: list[NodeTest]) -> dict[str, Verdict]:
    return {test.name: explained(test, check_with_peer(FOLDER / test.name)) for test in tests}
