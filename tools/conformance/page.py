"""Writes the results as a page of the manual."""

import re
from collections import Counter
from collections.abc import Iterable

import onnx

from tools.conformance import contrib_cases
from tools.conformance.engines import STATUSES, Verdict
from tools.conformance.node_tests import NodeTest

# By engine, and then by test.
Results = dict[str, dict[str, Verdict]]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [header, *rows]]
    lines.insert(1, "|---" * len(header) + "|\n")
    return "".join(lines)


def totals(tests: list[NodeTest], results: Results) -> str:
    rows = []
    for engine, verdicts in results.items():
        counts = Counter(verdicts[test.name].status for test in tests)
        cells = [f"{counts[status]:,}" for status in STATUSES]
        rows.append([engine, *cells, f"{counts['passed'] / len(tests):.1%}"])
    return table(["", *map(str.capitalize, STATUSES), "Share passed"], rows)


def cause(verdict: Verdict) -> str:
    """Gives the error's own words, without the names of files and nodes."""
    if verdict.status in ("random", "disputed"):
        return verdict.message
    if verdict.status != "refused":
        return verdict.status.title()
    listed = re.findall(r"^ +(.*) \((?:once|\d+ times)", verdict.message, re.MULTILINE)
    return "Refused: " + ("; ".join(listed) or verdict.message.partition(": ")[2].split(". ")[0])


def shortfalls(tests: list[NodeTest], weir: Results) -> str:
    causes = Counter(
        (test.op, reason)
        for test in tests
        for reason in {
            cause(v[test.name]) for v in weir.values() if v[test.name].status != "passed"
        }
    )
    rows = [[op, str(count), reason] for (op, reason), count in sorted(causes.items())]
    return table(["Op", "Tests", "Why"], rows)


def by_op(tests: list[NodeTest], results: Results) -> str:
    passes = [
        Counter(test.op for test in tests if verdicts[test.name].status == "passed")
        for verdicts in results.values()
    ]
    sizes = sorted(Counter(test.op for test in tests).items())
    rows = [[op, str(size), *(str(counts[op]) for counts in passes)] for op, size in sizes]
    return table(["Op", "Tests", *results], rows)


def contrib_totals(results: Results) -> str:
    rows = [
        [engine, str(len(verdicts)), str(sum(v.status == "passed" for v in verdicts.values()))]
        for engine, verdicts in results.items()
    ]
    return table(["", "Cases", "Passed"], rows)


def render(tests: list[NodeTest], weir: Results, peer: Results, contrib: Results) -> str:
    counted = [test for test in tests if test.is_counted]
    others = [test for test in tests if not test.is_counted]
    return f"""\
# ONNX conformance

`./dev conformance` writes this page. It runs the node tests of onnx {onnx.__version__} through
[`weir check`](command-line.md) and through ONNX Runtime's CPU provider, with the tolerances of
ONNX's own runner. A test is *refused* if its model does not load, and has *failed* if a run ends in
an error. A *random* one runs, but draws other numbers than those that the test has stored. A
*disputed* one differs from a stored result that is itself at fault. Neither counts as passed.

## Tests on numeric and bool tensors

The inputs and outputs of {len(counted):,} tests all have NumPy's numeric and bool types.

{totals(counted, weir | peer)}
### What Weir does not pass

{shortfalls(counted, weir)}
## Other tests

The other {len(others):,} take or give strings, sequences, optionals, or number types that NumPy
lacks. Of those, Weir takes only `bf16`.

{totals(others, weir)}
## The domain `com.microsoft`

These ops have no tests in the onnx package. Each case is one node with seeded inputs, and its
expected outputs are ONNX Runtime's, within an `rtol` of {contrib_cases.TOLERANCES["rtol"]} and an \
`atol` of {contrib_cases.TOLERANCES["atol"]}.

{contrib_totals(contrib)}
## Passes by op

These are the tests on numeric and bool tensors. One that spells an op out in other ops counts for
the op that it spells out.

{by_op(counted, weir | peer)}"""
