"""Compares the flags and variables that the manual gives with those that the code reads."""

import re

import pytest
from pages import PAGES, ROOT, SPAN, Page, table_rows

FLAG = re.compile(r"\bFLAGS_[a-z]\w*")
SECTIONS = Page("docs/flags.md").sections()
REAL_FLAGS = set(re.findall(r'"(FLAGS_\w+)"', (ROOT / "platform/flags.cc").read_text()))
PRODUCT = ("platform", "framework", "operators", "executor", "tools/cli", "python_stub")
READ_BY_LIBRARIES = {"ONEDNN_MAX_CPU_ISA", "OMP_WAIT_POLICY"}


def names_in(rows):
    return [name for row in rows for name in SPAN.findall(row[0])]


def test_each_flag_is_listed_once():
    assert sorted(names_in(table_rows(SECTIONS["flags"]))) == sorted(REAL_FLAGS)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_each_flag_that_a_page_mentions_exists(page):
    assert set(FLAG.findall(page.path.read_text(encoding="utf-8"))) <= REAL_FLAGS


def test_each_flag_in_the_help_exists(weir):
    mentioned = set(FLAG.findall(weir("--help").stdout))
    assert mentioned
    assert mentioned <= REAL_FLAGS


@pytest.mark.parametrize(
    "flag", names_in(row for row in table_rows(SECTIONS["flags"]) if row[1] == "A boolean")
)
def test_a_boolean_flag_refuses_other_words(flag, weir, tmp_path):
    (tmp_path / "m.weir").write_text("weir 1\ninput x: f32[2]\ny = relu(x)\noutput y\n")
    weir("run", "m.weir", cwd=tmp_path, variables={flag: "Yes"})
    assert flag in weir("run", "m.weir", cwd=tmp_path, variables={flag: "maybe"}, status=1).stderr


def test_each_variable_is_listed_once():
    reading = re.compile(r'(?:getenv|Variable|names_several)\("([A-Z][A-Z_]+)"\)')
    sources = [path for folder in PRODUCT for path in (ROOT / folder).rglob("*.cc")]
    real = {name for path in sources for name in reading.findall(path.read_text(encoding="utf-8"))}
    listed = names_in(table_rows(SECTIONS["other-variables"]))
    assert sorted(listed) == sorted(real | READ_BY_LIBRARIES)
