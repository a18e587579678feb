"""Has Weir read the programs and other files that the manual shows."""

import json

import pytest
from pages import PAGES, Page

PROGRAMS = [
    pytest.param(block, id=f"{page}-{index}")
    for page in PAGES
    for index, block in enumerate(page.blocks("text"))
    if block.startswith("weir 1")
]


def test_the_language_has_samples():
    assert PROGRAMS


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_program_verifies_and_can_be_planned(text, weir, tmp_path):
    (tmp_path / "m.weir").write_text(text, encoding="utf-8")
    # It is not run: on generated inputs, a loop need not end.
    plan = json.loads(weir("explain", "m.weir", "--json", "-", cwd=tmp_path).stdout)
    assert plan["steps"]


def test_the_parser_gives_the_error_that_is_shown(weir, tmp_path):
    blocks = Page("docs/text-language.md").blocks("text")
    (error,) = [block for block in blocks if block.startswith("m.weir:2:")]
    faulty_line = error.splitlines()[1].strip()
    (tmp_path / "m.weir").write_text(f"weir 1\n{faulty_line}\noutput x\n")
    assert error in weir("info", "m.weir", cwd=tmp_path, status=1).stderr


def test_the_tuning_is_read(weir, tmp_path):
    (text,) = Page("docs/tuning.md").blocks("json")
    (tmp_path / "tuning.json").write_text(text)
    (tmp_path / "m.weir").write_text("weir 1\ninput x: f32[2]\ny = relu(x)\noutput y\n")
    threads = json.loads(text)["machine"]["threads"]
    # Another thread count makes it stale on every machine, and the warning shows what was read.
    options = ["--tuning", "tuning.json", "--threads", str(int(threads) + 1)]
    assert f'threads was "{threads}"' in weir("run", "m.weir", *options, cwd=tmp_path).stderr
