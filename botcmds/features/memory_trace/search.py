"""Finding a fact in the files that OpenClaw remembers by."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from botcmds.base.spelling import fold
from botcmds.openclaw.memory.files import read_text

MAX_NOTES = 2000
_PUNCTUATION = ".,;:!?\"'“”‘’「」()。、"


@dataclass(frozen=True)
class Hit:
    path: Path
    number: int
    line: str
    span: range
    """The line's place in the file's text."""
    text: str


def terms_of(words: str) -> list[str]:
    return [term for word in re.split(r"[\s,、]+", fold(words)) if (term := word.strip(_PUNCTUATION))]


def find_lines(path: Path, terms: list[str]) -> Iterator[Hit]:
    """Those with every term, in any order and any letter case."""
    text, start = read_text(path), 0
    if not _has_all(text, terms):
        return
    for number, line in enumerate(text.split("\n"), 1):
        if _has_all(line, terms):
            yield Hit(path, number, line, range(start, start + len(line.rstrip())), text)
        start += len(line) + 1


def daily_notes(workspace: Path) -> list[Path]:
    """Newest first, as their names start with the date."""
    found = []
    for folder, subfolders, names in os.walk(workspace / "memory"):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name.endswith(".md")]
    return sorted(found, key=lambda path: path.name, reverse=True)[:MAX_NOTES]


def is_garbled(path: Path) -> bool:
    """Saved in another encoding than UTF-8, which is all that OpenClaw reads."""
    text = read_text(path)
    return "\ufffd" in text or "\0" in text


def _has_all(text: str, terms: list[str]) -> bool:
    folded = fold(text)
    return all(term in folded for term in terms)
