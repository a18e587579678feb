"""Compares the options that the manual gives with those that `--help` does."""

import re

import pytest
from pages import PAGES, ROOT, Page, table_rows

OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9_-]*")
COMMAND_LINE = Page("docs/command-line.md")
ON_EVERY_COMMAND = {"--help", "--plugin"}

# On these pages, an option that stands alone belongs to ./dev, a test program or an installer.
ABOUT_OTHER_PROGRAMS = {
    "docs/building.md",
    "docs/installing.md",
    "docs/performance.md",
    "docs/testing.md",
}
OF_MPIRUN = {"--bind-to"}


def options_in(text):
    return set(OPTION.findall(text))


def options_of_table(page, anchor):
    return options_in(" ".join(row[0] for row in table_rows(page.sections()[anchor])))


def documented_options(own, shared):
    """What the last two cells of a command's row add up to."""
    options = options_in(own)
    if linked := re.search(r"\]\((\S+)#(options)\)", own):
        options |= options_of_table(Page(f"docs/{linked[1]}"), linked[2])
    if shared.startswith("All"):
        return options | (options_of_table(COMMAND_LINE, "shared-options") - options_in(shared))
    return options | options_in(shared)


@pytest.fixture(scope="module")
def real_options(weir):
    """By command."""
    listing = re.split(r"subcommands:", weir("--help").stdout, flags=re.IGNORECASE)[1]
    names = re.findall(r"^  (\w+) ", listing.split("\n\n")[0], re.MULTILINE)
    options = {}
    for name in names:
        declared = weir(name, "--help").stdout.split("Examples:")[0]
        options[name] = set(re.findall(r"^ {1,10}(?:-\w, *)?(--[\w-]+)", declared, re.MULTILINE))
    return options


def test_each_command_is_listed_with_just_its_options(real_options):
    documented = {
        re.match(r"`(\w+)", usage)[1]: documented_options(own, shared) | ON_EVERY_COMMAND
        for usage, _, own, shared in table_rows(COMMAND_LINE.sections()["the-weir-command"])
    }
    assert documented == real_options
    assert options_in(COMMAND_LINE.prose()) >= ON_EVERY_COMMAND


def test_a_generated_program_is_listed_with_just_its_options():
    source = (ROOT / "executor/compiler/runtime/main.cc").read_text(encoding="utf-8")
    real = set(re.findall(r'== "(--[\w-]+)"', source)) - {"--help"}
    assert options_of_table(Page("docs/compiler.md"), "the-program") == real


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_each_option_that_a_page_mentions_exists(page, real_options):
    of_any_command = set().union(*real_options.values())
    of_generated_programs = options_of_table(Page("docs/compiler.md"), "the-program")
    for span in page.spans():
        if (named := re.match(r"weir ([a-z]+) ", span)) and options_in(span):
            assert options_in(span) <= real_options[named[1]], span
        elif span.startswith("--") and page.name not in ABOUT_OTHER_PROGRAMS:
            assert options_in(span) <= of_any_command | of_generated_programs | OF_MPIRUN, span
