"""The inputs of openQCD and tmLQCD: sections with lines of a tag and its values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from fractions import Fraction

from ..report.files import InputError
from .conversion import counted, integer_of, real_of


class Section:
    def __init__(self, title: str) -> None:
        self.title = title
        self.lines: dict[str, list[tuple[int, list[str]]]] = {}

    def __contains__(self, tag: str) -> bool:
        return tag in self.lines

    def place(self, tag: str) -> str:
        return f"line {self.lines[tag][-1][0]}, [{self.title}] {tag[:64]}"

    def error(self, tag: str, message: str) -> InputError:
        return InputError(f"{self.place(tag)}: {message}")

    def allow_only(self, tags: str) -> None:
        """Variants of a code add tags that change the action, so an unknown one is refused."""
        for tag in self.lines:
            if tag not in tags.split():
                raise self.error(tag, "hmcd does not know this tag")

    def words(self, tag: str, count: int | None = None) -> list[str]:
        if tag not in self:
            raise InputError(f"[{self.title}] lacks {tag}")
        if len(self.lines[tag]) > 1:
            raise self.error(tag, "it occurs twice")
        return counted(self.lines[tag][0][1], count, self.place(tag))

    def choice(self, tag: str, known: Collection[str]) -> str:
        (word,) = self.words(tag, 1)
        if word not in known:
            raise self.error(tag, f"hmcd cannot import {word[:64]}; it takes {', '.join(known)}")
        return word

    def reals(self, tag: str, count: int | None = None) -> list[Fraction]:
        return [real_of(word, self.place(tag)) for word in self.words(tag, count)]

    def real(self, tag: str) -> Fraction:
        return self.reals(tag, 1)[0]

    def integers(self, tag: str, count: int | None = None, least: int = 0) -> list[int]:
        return [integer_of(word, self.place(tag), least) for word in self.words(tag, count)]

    def integer(self, tag: str, least: int = 0) -> int:
        return self.integers(tag, 1, least)[0]


class Sections(dict[str, Section]):
    def __missing__(self, title: str) -> Section:
        raise InputError(f"the section [{title}] is missing")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yields each line that has more than a comment."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line := line.partition("#")[0].strip():
            yield number, line


def parse_sections(text: str, known_titles: str) -> Sections:
    """Reads openQCD's [titles], and refuses one that the pattern `known_titles` does not match."""
    sections = Sections()
    section = Section("")  # openQCD never reads what precedes the first title
    for number, line in numbered_lines(text):
        if heading := re.match(r"\[([^]]*)\]", line):
            title = " ".join(heading[1].split())
            if title in sections or not re.fullmatch(known_titles, title):
                fault = "occurs twice" if title in sections else "is none that hmcd knows"
                raise InputError(f"line {number}: the section [{title[:64]}] {fault}")
            section = sections[title] = Section(title)
        else:
            tag, *words = line.split()
            section.lines.setdefault(tag, []).append((number, words))
    return sections
