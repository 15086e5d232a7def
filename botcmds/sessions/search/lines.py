"""Pins and the workspace's files, made searchable line by line."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from botcmds.openclaw.memory.files import read_text
from botcmds.openclaw.readonly import Signature, signature
from botcmds.sessions.search.corpus import Corpus
from botcmds.sessions.search.said import Line

MAX_NOTES = 2000
MOST_CHARACTERS = 2_000_000
"""Of the files that are read together. The oldest notes beyond that are not searched."""


class Lines:
    """Each stands alone: the next line of a list is seldom about the same thing."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.lines, self.corpus = list(lines), Corpus()
        for line in self.lines:
            self.corpus.add(line.text, line.at, by_user=True, stands_apart=True)
        self.corpus.settle()
        self.allowed = np.ones(len(self.lines), bool)


@lru_cache(maxsize=8)
def lines_of_pins(pins: tuple[Line, ...]) -> Lines:
    return Lines(pins)


def lines_of_files(paths: Sequence[Path]) -> Lines:
    """Kept until one of the files changes."""
    return _read(tuple((path, signature(path)) for path in paths))


@lru_cache(maxsize=3)
def _read(files: tuple[tuple[Path, Signature], ...]) -> Lines:
    return Lines(_lines_in([path for path, _ in files]))


def daily_notes(workspace: Path) -> list[Path]:
    """Newest first, as their names start with the date."""
    found = []
    for folder, subfolders, names in os.walk(workspace / "memory"):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name.endswith(".md")]
    return sorted(found, key=lambda path: path.name, reverse=True)[:MAX_NOTES]


def _lines_in(paths: Sequence[Path]) -> Iterator[Line]:
    room = MOST_CHARACTERS
    for path in paths:
        text, start, written = read_text(path), 0, signature(path)
        for number, line in enumerate(text.split("\n"), 1):
            if written and line.strip():
                yield Line(line.rstrip(), written[2] // 10**6, path, number, start)
            start += len(line) + 1
        if (room := room - len(text)) <= 0:
            return
