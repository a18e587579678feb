"""Paddle Inference as a peer, which needs its own interpreter and its own copy of each model."""

import subprocess
import tempfile
from pathlib import Path

from tools.bench.cases import Job
from tools.bench.engine import Engine

NAME = "paddle"
MODEL_FILE = "paddle.pdmodel"


def engine(python: Path) -> Engine:
    program = [str(python), "-B", "-P", "-s", "-m", "tools.bench.paddle_worker", "paddle-onednn"]
    return Engine(NAME, program, model_file=MODEL_FILE)


def version(python: Path) -> str:
    script = "from importlib import metadata; print(metadata.version('paddlepaddle'))"
    return subprocess.check_output([python, "-I", "-c", script], text=True).strip()


def convert(job: Job, paddle2_python: Path) -> None:
    """Writes the model in the legacy format, the only one that Paddle 3.3 runs with oneDNN."""
    target = job.model.with_name(MODEL_FILE)
    if target.exists():
        return
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        prefix = Path(folder) / target.stem
        script = Path(__file__).with_name("paddle_convert.py")
        command: list[str | Path] = [paddle2_python, "-I", script, job.model, job.inputs, prefix]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            cause = result.stderr.strip().rpartition("\n")[2]
            print(f"{job.model.parent.name} has no Paddle model: {cause}", flush=True)
            return
        for suffix in (".pdiparams", ".pdmodel"):
            prefix.with_suffix(suffix).rename(target.with_suffix(suffix))
