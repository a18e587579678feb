"""Compares the first run at a new shape with the runs that follow it."""

import subprocess
from pathlib import Path
from statistics import median

from tools.bench import cases

# The inputs' shape, and the sizes that N takes. The first is for loading, and is not timed.
SHAPES = {
    "minilm": ("1xN", [128, 121, 135, 124, 131, 119, 137, 126, 133]),
    "detector": ("1x3xNxN", [640, 608, 672, 576, 704]),
}


def print_ratios(program: Path, names: list[str], thread_counts: list[int], rounds: int) -> None:
    for name in names or list(SHAPES):
        shape, sizes = SHAPES[name]
        model = cases.prepare(cases.WORKLOADS[name].case) / "model.onnx"
        for threads in thread_counts:
            command = [str(word) for word in (program, model, threads, shape, *sizes)]
            by_round = [
                subprocess.check_output(command, text=True).splitlines() for _ in range(rounds)
            ]
            ratios = [
                median(float(first) / float(later) for first, later in map(str.split, lines))
                for lines in zip(*by_round, strict=True)
            ]
            by_size = ", ".join(f"{n}: {r:.2f}" for n, r in zip(sizes[1:], ratios, strict=True))
            print(f"{name}, --threads {threads}: first run over repeated, by size\n  {by_size}")
