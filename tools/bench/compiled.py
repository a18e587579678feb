"""Compiles models to source, builds them, and compares them with the executor."""

import re
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from tools.bench import accuracy, cases, timing
from tools.bench.engine import Engine, EngineError, peer_engine


class CompiledProgram(Engine):
    """The program of a generated project, which has its model in it."""

    def run(self, command: str, job: cases.Job, *options: str) -> str:
        return self.execute(self.program, job.inputs, "--threads", str(job.threads), *options)

    def report(self, command: str, job: cases.Job, *options: str) -> dict[str, Any]:
        start = time.perf_counter()
        self.run(command, job)
        process_ms = (time.perf_counter() - start) * 1000
        text = self.run(command, job, "--runs", options[options.index("--runs") + 1])
        (median_ms,) = re.findall(r"^median of \d+ runs: (\S+) ms$", text, re.MULTILINE)
        return {"median_ms": float(median_ms), "load_ms": 0.0, "first_run_ms": process_ms}


def build(project: Path, tools: Path, jobs: int) -> float:
    """Returns the seconds that configuring and building take."""
    start = time.perf_counter()
    for arguments in (
        ["-C", str(tools), "-S", str(project), "-B", str(project / "build")],
        ["--build", str(project / "build"), "--parallel", str(jobs)],
    ):
        result = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise EngineError(f"cmake failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
    return time.perf_counter() - start


def describe(program: Path) -> str:
    stripped = program.with_name("stripped")
    subprocess.run(["strip", "-o", stripped, program], check=True)
    sections = subprocess.check_output(["readelf", "--dynamic", program], text=True)
    libraries = re.findall(r"NEEDED.*\[lib([^.]*)", sections)
    return f"{stripped.stat().st_size / 1e6:.2f} MB stripped; needs {', '.join(libraries)}"


def print_ratio(title: str, ours: list[float], theirs: list[float]) -> None:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    print(
        f"  {title}: {median(ours):.3f} ms against {median(theirs):.3f}, "
        f"ratio {median(ratios):.3f} (from {min(ratios):.3f} to {max(ratios):.3f})",
        flush=True,
    )


def time_in_turns(job: cases.Job, engines: list[Engine], rounds: int, runs: int) -> None:
    """`engines` are the compiled program, the executor and the peer."""
    reports = timing.measure(job, engines, rounds, runs).values()
    latencies = [[report["median_ms"] for report in each] for each in reports]
    starts = [[report["load_ms"] + report["first_run_ms"] for report in each] for each in reports]
    print_ratio("a run, against the executor's", latencies[0], latencies[1])
    print_ratio(f"a whole process, against {engines[2].name}'s load and first run", *starts[::2])


def compare(
    workload: cases.Workload, weir: Engine, thread_counts: list[int], rounds: int, cores: int
) -> bool:
    """Times the compiled workload if its answers are the executor's, and says whether they were."""
    tools = Path(weir.program[0]).parents[1] / "project-tools.cmake"
    (first,) = cases.jobs_of(workload.case, 1, workload.optimize)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        program = CompiledProgram("compiled", [str(project / "build/model")])
        for threads in thread_counts:
            job = replace(first, threads=threads)
            weir.run("compile", job, "--output-dir", folder)
            is_fresh = not (project / "build").exists()
            seconds = build(project, tools, cores)
            label = f"{workload.case.name} from {weir.name}, --threads {threads}"
            if not accuracy.check(label, [job], [program], weir):
                return False
            if is_fresh:
                print(f"  built in {seconds:.0f} s; {describe(project / 'build/model')}")
            engines = [program, weir, peer_engine(accuracy.REFERENCE)]
            time_in_turns(job, engines, rounds, workload.runs)
    return True
