"""Memory that turns up in answers to questions that have nothing to do with it. Pure."""

import re
from collections.abc import Iterator

from botcmds.features.probe.spellings import HAN

_WORD = re.compile(rf"[^\W_{HAN}]+")
_HAN_RUN = re.compile(rf"[{HAN}]+")
_NAME_IN_SENTENCE = re.compile(r"(?<=[a-z,:] )[A-Z][a-z]{3,}")
_COMMENT = re.compile(r"<!--[^>]*>")
_PHRASE_WORDS = 4
_PHRASE_LETTERS = 18
_PHRASE_HAN = 6


def marks_of(text: str) -> set[str]:
    """What would give `text` away: its phrases, its proper names and its identifiers."""
    return set(_marks(_COMMENT.sub("", text)))


def bleed(memory_marks: set[str], reply: str, innocent: str) -> str:
    """A piece of memory in `reply`, unless it is also in text that was written without memory."""
    innocent = " ".join(re.findall(r"[^\W_]+", innocent.lower()))
    found = (mark for mark in _marks(reply) if mark in memory_marks and mark.lower() not in innocent)
    return max(found, key=len, default="")


def _marks(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield from _NAME_IN_SENTENCE.findall(line)
        words = _WORD.findall(line.lower())
        yield from (word for word in words if len(word) >= 6 and not (word.isalpha() or word.isdigit()))
        for start in range(len(words) - _PHRASE_WORDS + 1):
            if len(phrase := " ".join(words[start : start + _PHRASE_WORDS])) >= _PHRASE_LETTERS:
                yield phrase
        for run in _HAN_RUN.findall(line):
            yield from (run[start : start + _PHRASE_HAN] for start in range(len(run) - _PHRASE_HAN + 1))
