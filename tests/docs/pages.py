"""Reads the manual's Markdown."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^(#+) (.*)$", re.MULTILINE)
SPAN = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Page:
    name: str

    def __str__(self):
        return self.name

    @property
    def path(self):
        return ROOT / self.name

    def blocks(self, language):
        text = self.path.read_text(encoding="utf-8")
        return [textwrap.dedent(body) for _, kind, body in FENCED.findall(text) if kind == language]

    def prose(self):
        return FENCED.sub("", self.path.read_text(encoding="utf-8"))

    def spans(self):
        """The inline code."""
        return SPAN.findall(self.prose())

    def sections(self):
        """The prose under each heading, up to the next, by the anchor that GitHub gives it."""
        parts = HEADING.split(self.prose())
        sections = {}
        for title, body in zip(parts[2::3], parts[3::3], strict=True):
            first = anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            repeats = 0
            while anchor in sections:
                repeats += 1
                anchor = f"{first}-{repeats}"
            sections[anchor] = body
        return sections

    def links(self):
        """The targets of the links and images."""
        prose = SPAN.sub("code", self.prose())
        return re.findall(r"\]\(([^)]*)\)", prose) + re.findall(r'(?:href|src)="([^"]*)"', prose)


def table_rows(text):
    """The cells of the tables in the text, without their titles."""
    rows = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        for line in table.splitlines()[2:]:
            rows.append([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]])
    return rows


README = Page("README.md")
PAGES = [README, *(Page(f"docs/{path.name}") for path in sorted(ROOT.glob("docs/*.md")))]
