"""Texts in order, indexed in memory."""

import re
from array import array
from enum import IntFlag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botcmds.base.durations import HOUR
from botcmds.sessions.search.terms import normal, terms_of

Numbers = NDArray[Any]

INDEXED_CHARACTERS = 20_000
"""Of one text. The rest of a longer one is not searched."""
_NUMBER_BITS = 24
_TERM_MASK = 2 ** (63 - _NUMBER_BITS) - 1
_SITTING_GAP = 2 * HOUR
_LABEL = re.compile(r"([^\W\d_]{2,20}): ")
_TELLS_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this) (?:week|month|year|night|summer|winter|spring|fall|autumn)\w*|(?:19|20)\d\d"
    r"|years|months|weeks|the other day)\b|[今昨明前后]天|[上下][周个]|[去今明]年|\d[月号点]|最近"
)
_QUESTION = re.compile(r"(?:what|when|where|which|who|how)\b[^.!]*\w")
_ONLY_ASKS = re.compile(r"[^.!。]{1,120}\?")
_DISCLAIMS = re.compile(
    r"\bi (?:don.t|do not|can.t|cannot|couldn.t) (?:know|recall|remember|find|see|have (?:any|a record|that))"
    r"|\bno record|不记得|没有(?:找到|记录|相关|关于)|找不到"
)
_OWN_STORY = re.compile(r"\b(?:i|my|we|our)\b|我")


class Trait(IntFlag):
    BY_USER = auto()
    ASKS = auto()
    TELLS_TIME = auto()
    OWN_STORY = auto()
    OPENS_SITTING = auto()
    TELLS_NOTHING = auto()
    """It only asks, or says that it does not know. Someone who searches has often just asked in vain."""


class Corpus:
    """A text is known by its number. Those of one sitting lend each other context."""

    def __init__(self) -> None:
        self._columns = {"at": array("q"), "sitting": array("q"), "length": array("q"), "traits": array("q")}
        self._copies: dict[str, Numbers] = {}
        self._pending = array("q")
        self._runs: list[Numbers] = []
        """Each is sorted. An item is a term's hash, with a text's number in its low bits."""

    def __len__(self) -> int:
        return len(self._columns["at"])

    @property
    def size(self) -> int:
        """In bytes."""
        return 8 * (sum(map(len, self._runs)) + len(self._pending) + 2 * len(self._columns) * len(self))

    def add(self, text: str, at: int, *, by_user: bool, name: str = "", stands_apart: bool = False) -> None:
        number, columns, text = len(self), self._columns, normal(text[:INDEXED_CHARACTERS])
        # Pasted and forwarded talk names its speaker in the text.
        if label := _LABEL.match(text):
            name = f"{name} {label[1]}"
        terms = terms_of(text)
        is_new = stands_apart or not number or abs(at - columns["at"][-1]) > _SITTING_GAP
        columns["sitting"].append(columns["sitting"][-1] + is_new if number else 0)
        columns["at"].append(at)
        columns["length"].append(len(terms))
        columns["traits"].append(
            Trait.BY_USER.value * by_user
            | Trait.ASKS.value * bool(text[-1:] in "?吗呢" or _QUESTION.fullmatch(text))
            | Trait.TELLS_TIME.value * bool(_TELLS_TIME.search(text, 0, 500))
            | Trait.OWN_STORY.value * bool(_OWN_STORY.search(text, 0, 500))
            | Trait.TELLS_NOTHING.value
            * bool(_ONLY_ASKS.fullmatch(text) or (not by_user and _DISCLAIMS.search(text, 0, 120)))
            | Trait.OPENS_SITTING.value * is_new
        )
        terms.update(map(speaker_term, terms_of(normal(name))))
        self._pending.extend([(hash(term) & _TERM_MASK) << _NUMBER_BITS | number for term in terms])

    def settle(self) -> None:
        """Make what was added searchable. Runs of a like size are merged, so that there are few."""
        if not self._pending:
            return
        run, self._pending = np.sort(np.array(self._pending)), array("q")
        while self._runs and len(self._runs[-1]) <= 2 * len(run) and len(run) < 2**20:
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        self._runs.append(run)

    def drop_before(self, number: int) -> None:
        """Make the oldest texts unsearchable, to save memory."""
        for place, run in enumerate(self._runs):
            self._runs[place] = run[run & 2**_NUMBER_BITS - 1 >= number]
            if len(self._runs[place]):
                break
        self._runs = [run for run in self._runs if len(run)]

    def column(self, name: str) -> Numbers:
        if len(self._copies.get(name, ())) != len(self) or name not in self._copies:
            self._copies[name] = np.array(self._columns[name])
        return self._copies[name]

    def having(self, terms: list[str]) -> list[Numbers]:
        """For each term, the numbers of the texts that have it, in order."""
        starts = np.array([(hash(term) & _TERM_MASK) << _NUMBER_BITS for term in terms], np.int64)
        found: list[list[Numbers]] = [[starts[:0]] for _ in terms]
        for run in self._runs:
            edges = run.searchsorted(starts), run.searchsorted(starts | 2**_NUMBER_BITS - 1, "right")
            for each, first, last in zip(found, *(edge.tolist() for edge in edges), strict=True):
                if first < last:
                    each.append(run[first:last])
        return [np.concatenate(each) & 2**_NUMBER_BITS - 1 for each in found]


def speaker_term(term: str) -> str:
    """What the texts of someone with that name have."""
    return f"@{term}"
