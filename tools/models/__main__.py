"""Checks Weir's results on well-known models against ONNX Runtime's and Paddle's."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools.bench.engine import EngineError
from tools.models.suite import Suite, downloaded, exported

# Of batch, height and width.
PAGES = [(1, 640, 640), (2, 160, 448), (1, 32, 96)]
LINES = [(1, 48, 320), (3, 48, 413), (1, 48, 40)]

EXPORTED = ("bert", "gpt2", "vit", "t5", "detr", "dinov2", "wav2vec2", "smollm2")
PUBLISHED = ("whisper-encoder", "whisper-decoder")

CHECKS: dict[str, Callable[[Suite, str], bool]] = {
    **dict.fromkeys(EXPORTED, partial(Suite.onnx, prepare=exported)),
    **dict.fromkeys(PUBLISHED, partial(Suite.onnx, prepare=downloaded)),
    "gpt2-greedy": Suite.generation,
    "ocr-detector": partial(Suite.ocr, released="ch_PP-OCRv4_det_infer", sizes=PAGES),
    "ocr-recogniser": partial(Suite.ocr, released="ch_PP-OCRv4_rec_infer", sizes=LINES),
    "paddle-json": partial(Suite.paddle_ops, suffix=".json"),
    "paddle-legacy": partial(Suite.paddle_ops, suffix=".pdmodel"),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(CHECKS)} (default: all)")
    for option in ("--bin", "--paddle", "--paddle2"):
        add(option, type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    for name in args.names:
        if name not in CHECKS:
            parser.error(f"{name!r} is none of {', '.join(CHECKS)}")

    results = []
    for name in args.names or CHECKS:
        try:
            results.append(CHECKS[name](Suite(args.bin, args.paddle, args.paddle2), name))
        except (EngineError, OSError) as error:
            print(f"{name}: FAILED\n  {error}", flush=True)
            results.append(False)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
