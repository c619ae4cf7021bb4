"""Reads XML into tags that remember whether they were read, so that none goes unnoticed."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from xml.parsers import expat

from ..report.files import InputError
from .conversion import counted, integer_of, real_of

MAX_DEPTH = 64


class Tag:
    def __init__(self, name: str, line: int) -> None:
        self.name = name
        self.place = f"line {line}, <{name[:64]}>"
        self.children: list[Tag] = []
        self.pieces: list[str] = []
        self.was_read = False
        self.skipped = False

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def all(self, name: str) -> list[Tag]:
        found = [child for child in self.children if child.name == name]
        for child in found:
            child.was_read = True
        return found

    def get(self, name: str) -> Tag | None:
        found = self.all(name)
        if len(found) > 1:
            raise found[1].error(f"it occurs twice in <{self.name}>")
        return found[0] if found else None

    def __getitem__(self, name: str) -> Tag:
        if child := self.get(name):
            return child
        raise self.error(f"it lacks <{name}>")

    def skip(self, *names: str) -> None:
        """Passes over tags that are known to leave the action alone, with all that they hold."""
        for name in names:
            for child in self.all(name):
                child.skipped = True

    def refuse_unread(self) -> None:
        self.skip("annotation")
        for child in self.children:
            if not child.was_read:
                raise child.error(f"hmcd does not know this tag in <{self.name}>")
            if not child.skipped:
                child.refuse_unread()

    def text(self) -> str:
        return "".join(self.pieces).strip()

    def choice(self, known: Collection[str], what: str) -> str:
        if self.text() not in known:
            raise self.error(
                f"hmcd cannot import the {what} {self.text()[:100]}; it takes {', '.join(known)}"
            )
        return self.text()

    def flag(self) -> bool:
        return self.choice(("true", "false"), "value") == "true"

    def words(self, count: int | None = None) -> list[str]:
        return counted(self.text().split(), count, self.place)

    def reals(self, count: int | None = None) -> list[Fraction]:
        return [real_of(word, self.place) for word in self.words(count)]

    def real(self) -> Fraction:
        return self.reals(1)[0]

    def integers(self, count: int, least: int = 0) -> list[int]:
        return [integer_of(word, self.place, least) for word in self.words(count)]

    def integer(self, least: int = 0) -> int:
        return self.integers(1, least)[0]


def parse_xml(text: str) -> Tag:
    parser = expat.ParserCreate()
    open_tags = [Tag("", 0)]

    def start(name: str, _: object) -> None:
        tag = Tag(name, parser.CurrentLineNumber)
        if len(open_tags) > MAX_DEPTH:
            raise tag.error(f"tags are nested more than {MAX_DEPTH} deep")
        open_tags[-1].children.append(tag)
        open_tags.append(tag)

    def refuse_doctype(*_: object) -> None:
        raise InputError(f"line {parser.CurrentLineNumber}: hmcd reads no DOCTYPE or entities")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_tags.pop()
    parser.CharacterDataHandler = lambda piece: open_tags[-1].pieces.append(piece)
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(f"bad XML: {error}") from error
    return open_tags[0].children[0]
