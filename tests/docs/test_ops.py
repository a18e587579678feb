"""Compares the op types that the manual lists with those that `weir ops` does."""

import json
import re

import pytest
from pages import SPAN, Page, table_rows


@pytest.fixture(scope="module")
def ops(weir):
    return json.loads(weir("ops", "--json", "-").stdout)


def test_weirs_ops_are_described(ops):
    page = Page("docs/ops.md")
    real = {op["type"] for op in ops["ops"]}
    assert real - set(page.spans()) == set()
    tables = re.findall(r"^\| Op \|.*\n(?:\|.*\n)+", page.prose(), re.MULTILINE)
    listed = {name for row in table_rows("\n".join(tables)) for name in SPAN.findall(row[0])}
    assert listed - real == set()


def test_onnx_ops_are_listed(ops):
    cells = " ".join(row[1] for row in table_rows(Page("docs/onnx.md").sections()["ops"]))
    real = {name.rpartition(".")[2] for name in ops["onnx_ops"]}
    assert set(re.findall(r"\b[A-Z]\w+", cells)) == real
