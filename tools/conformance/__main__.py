"""Runs ONNX's node tests in Weir and in ONNX Runtime, and writes the counts as a page."""

import argparse
import sys
import tempfile
from pathlib import Path

import onnxruntime

from tools.conformance import contrib_cases, engines, node_tests, page

PAGE = Path(__file__).resolve().parents[2] / "docs" / "onnx-conformance.md"
LEAST_SHARE = 0.95
USES_MKLDNN = {"Weir, oneDNN on": True, "Weir, oneDNN off": False}


def faults(tests: list[node_tests.NodeTest], verdicts: dict[str, engines.Verdict]) -> list[str]:
    found = [
        f"{name} ({verdict.status}): {verdict.message}"
        for name, verdict in verdicts.items()
        if verdict.status in ("failed", "wrong")
    ]
    passes = [verdicts[test.name].status == "passed" for test in tests if test.is_counted]
    if sum(passes) < LEAST_SHARE * len(passes):
        found.append(f"fewer than {LEAST_SHARE:.0%} of the tests pass")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument(
        "--page", type=Path, default=PAGE, help=f"where to write it (default: docs/{PAGE.name})"
    )
    parser.add_argument("--weir", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()

    tests = node_tests.find()
    counted = [test for test in tests if test.is_counted]
    command = args.weir.resolve()
    weir = {name: engines.run_weir(command, tests, on) for name, on in USES_MKLDNN.items()}
    with tempfile.TemporaryDirectory() as scratch:
        folders = contrib_cases.write_all(Path(scratch))
        contrib = {
            name: engines.check_with_weir(command, folders, on) for name, on in USES_MKLDNN.items()
        }
    peer = {f"ONNX Runtime {onnxruntime.__version__}": engines.run_peer(counted)}
    draft = args.page.with_name(args.page.name + ".part")
    draft.write_text(page.render(tests, weir, peer, contrib), encoding="utf-8")
    draft.replace(args.page)

    print(f"{page.totals(counted, weir | peer)}\nwrote {args.page}")
    found = [f"{name}: {fault}" for name, each in weir.items() for fault in faults(tests, each)]
    found += [
        f"{engine}: {name} ({verdict.status}): {verdict.message}"
        for engine, verdicts in contrib.items()
        for name, verdict in verdicts.items()
        if verdict.status != "passed"
    ]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (engines.CrashError, OSError) as error:
        sys.exit(f"conformance: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
