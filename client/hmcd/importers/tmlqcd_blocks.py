"""Reads tmLQCD's input: lines of KEY = VALUE, by themselves or between BeginKIND and EndKIND."""

from __future__ import annotations

import re

from ..report.files import InputError
from .sections import Section, numbered_lines

KINDS = "monomial|integrator|measurement|operator|externalinverter|deflationinit|ddalphaamg|tunemgparams"
ALIASES = {"bcanglet": "thetat", "gaugefieldinfile": "gaugeconfiginputfile"}


class Block(Section):
    """Its tags are in lower case, and in the order of their last lines."""

    def __init__(self, kind: str, type: str, line: int) -> None:
        super().__init__(type or kind)
        self.kind, self.type, self.line = kind, type, line

    def put(self, tag: str, value: str, line: int) -> None:
        """A later line replaces an earlier one, as in tmLQCD."""
        self.lines.pop(tag, None)
        self.lines[tag] = [(line, value.split())]

    def assume(self, defaults: dict[str, str]) -> None:
        for tag, value in defaults.items():
            self.lines.setdefault(tag, [(self.line, [value])])

    def keyword(self, tag: str, known: tuple[str, ...]) -> str:
        line, words = self.lines[tag][0]
        self.lines[tag] = [(line, [word.lower() for word in words])]
        return self.choice(tag, known)

    def is_on(self, tag: str) -> bool:
        return tag in self and self.keyword(tag, ("yes", "no")) == "yes"


def parse_blocks(text: str) -> tuple[Block, list[Block]]:
    """Returns the lines outside any block, and the blocks."""
    outside = block = Block("global", "", 1)
    blocks = []
    for number, line in numbered_lines(text):
        begin = re.fullmatch(rf"begin({KINDS})(?:\s+(\w{{1,64}}))?", line, re.I | re.A)
        if assignment := re.fullmatch(r"(\w+)\s*=(.*)", line, re.A):
            tag = assignment[1].lower()
            block.put(ALIASES.get(tag, tag), assignment[2], number)
        elif begin and block is outside:
            block = Block(begin[1].lower(), (begin[2] or "").upper(), number)
            blocks.append(block)
        elif block is not outside and line.lower() == f"end{block.kind}":
            block = outside
        else:
            other = (
                "the start of a block"
                if block is outside
                else f"the end of line {block.line}'s block"
            )
            raise InputError(f'line {number}: "{line[:40]}" is neither KEY = VALUE nor {other}')
    if block is not outside:
        raise InputError(f"the {block.kind} block of line {block.line} has no end")
    return outside, blocks
