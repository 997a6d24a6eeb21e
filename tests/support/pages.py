"""Read the manual: its code blocks with their hidden marks, its links and its headings.

A mark is an HTML comment on the line before a block, which readers do not see:

    <!-- not run: needs a robot -->    The block is only parsed. REASONS lists what may be said.
    <!-- file: select.yaml -->         The block is saved under this name.
    <!-- made earlier: pool mined -->  The block needs these results of another page.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
REASONS = (
    "needs an account",
    "needs a robot",
    "needs real datasets",
    "needs a cluster",
    "needs an install",
    "long benchmark",
    "the test suite",
    "the demo",
)
MARK = re.compile(r"<!-- (not run|file|made earlier): (.+?) -->")


@dataclass(frozen=True, kw_only=True)
class Block:
    place: str  # The page and the line, for messages.
    language: str
    code: str
    reason_not_run: str | None
    file_name: str | None
    made_earlier: list[str]

    def commands(self) -> list[list[str]]:
        """The words of each command of a shell block."""
        lines = self.code.replace("\\\n", " ").splitlines()
        split_lines = [shlex.split(line, comments=True) for line in lines]
        return [words for words in split_lines if words]


def page_name(page: Path) -> str:
    return page.relative_to(CHECKOUT).as_posix()


def blocks_of(page: Path) -> list[Block]:
    blocks = []
    marks: dict[str, str] = {}
    for token in _tokens(page):
        if token.type == "html_block":
            marks.update(MARK.findall(token.content))
            continue
        if token.type in ("fence", "code_block"):
            block = Block(
                place=f"{page_name(page)}:{token.map[0] + 1}",
                language=token.info,
                code=token.content,
                reason_not_run=marks.get("not run"),
                file_name=marks.get("file"),
                made_earlier=marks.get("made earlier", "").split(),
            )
            blocks.append(block)
        marks = {}
    return blocks


def links_of(page: Path) -> list[str]:
    """The targets of links and pictures."""
    targets = [span.attrGet("href") or span.attrGet("src") for span in _spans(page)]
    return [target for target in targets if target]


def inline_code_of(page: Path) -> list[str]:
    return [span.content for span in _spans(page) if span.type == "code_inline"]


def anchors_of(page: Path) -> set[str]:
    """Spelt as GitHub spells them."""
    tokens = _tokens(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def _spans(page: Path) -> Iterator[Token]:
    for token in _tokens(page):
        yield from token.children or ()
