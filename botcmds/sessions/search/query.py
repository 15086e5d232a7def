"""What someone is looking for, read from a few words or a whole question."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from functools import cache

from botcmds.base.times import local, moment_of
from botcmds.sessions.search.dates import days_in
from botcmds.sessions.search.terms import PIECE, forms_of, normal, pairs_of
from botcmds.sessions.search.vocabulary import (
    ALIKE,
    ASKING_CHINESE,
    ASKING_WORDS,
    EMPTY_CHINESE,
    EMPTY_WORDS,
    WHOLE_CHINESE,
)

_LONGEST = 1000
"""Characters read of a long text: half from each end, where a question usually stands."""
_MOST_WORDS = 48
_KIN, _ALIKE = 0.4, 0.6
_ASKING, _CHARACTER, _DATE_WORD = 0.3, 0.5, 0.3
_EMPTY_CHINESE = re.compile("|".join([f"(?P<whole>{'|'.join(WHOLE_CHINESE)})", *EMPTY_CHINESE]))
_ASKING_CHINESE = re.compile("|".join(ASKING_CHINESE))
_ASKS_WHEN = re.compile(
    r"\bwhen (?:did|was|is|will|do|does|are|were)|how long"
    r"|(?:what|which) (?:year|month|day|date)|什么时候|哪天|多久"
)
_I_SAID = re.compile(r"\bi (?:say|said|tell|told|mention)|我[^你，,]{0,6}[和跟给向告对]诉?过?你")
_YOU_SAID = re.compile(
    r"\byou (?:say|said|tell|told|mention|recommend|suggest|g[ai]ve)"
    r"|你[^我，,]{0,6}[和跟给向告教对]诉?[过了]?我"
)
_WE_TALKED = re.compile(r"\bwe (?:talk|discuss|chat)|[我咱]们.{0,6}[聊谈]")
_ASKS_OPENING = re.compile(r"first (?:message|conversation|chat|thing i)|第一次(?:对话|聊)|第一句|最开始")


@dataclass(frozen=True)
class Word:
    forms: dict[str, float]
    """The terms that count as this word, with how much each does. The word's own comes first."""
    weight: float = 1.0
    is_needed: bool = True
    """A text without it does not say all that was asked."""
    is_pair: bool = False
    """Two characters in a row, which may or may not be a word."""

    @property
    def term(self) -> str:
        return next(iter(self.forms))


@dataclass(frozen=True)
class Query:
    words: list[Word]
    periods: list[tuple[int, int]]
    """The times that it names, each from its start to its end."""
    asks_when: bool
    asks_opening: bool
    by_user: bool | None
    """Whether it asks what a person said or what the assistant said, if it tells."""

    @property
    def names_time(self) -> bool:
        return bool(self.periods) or self.asks_opening


def read_query(typed: str, now: int, zone: tzinfo) -> Query:
    text = normal(typed if len(typed) <= _LONGEST else f"{typed[: _LONGEST // 2]} {typed[-_LONGEST // 2 :]}")
    days, rest = days_in(text, local(now, zone).date())
    words = _words_in(rest)
    # A date may also be what was said, as in "we leave on Friday".
    for term, word in _words_in(text).items():
        words.setdefault(term, Word({term: 1}, word.weight * _DATE_WORD, word.is_needed))
    periods = [
        (
            moment_of(datetime.combine(first, time(), zone)),
            moment_of(datetime.combine(last + timedelta(1), time(), zone)),
        )
        for first, last in days
        if 1970 < first.year < 9999
    ]
    by_user = False if _YOU_SAID.search(text) else True if _I_SAID.search(text) else None
    if by_user is None and _WE_TALKED.search(text):
        by_user = True  # The person chose the subjects.
    chosen = sorted(words.values(), key=lambda word: -word.weight)[:_MOST_WORDS]
    return Query(chosen, periods, bool(_ASKS_WHEN.search(text)), bool(_ASKS_OPENING.search(text)), by_user)


def literal_query(typed: str) -> Query:
    """For words that are all too common to search by, such as "The Who"."""
    pieces = PIECE.findall(normal(typed[:_LONGEST]))
    terms = (
        term for run, word in pieces for term in ((pairs_of(run) or [run]) if run else forms_of(word)[:1])
    )
    return Query([Word({term: 1}) for term in dict.fromkeys(terms)][:_MOST_WORDS], [], False, False, None)


def _words_in(text: str) -> dict[str, Word]:
    words: list[Word] = []
    for run, word in PIECE.findall(text):
        if word and re.split("['’]", word)[0] not in EMPTY_WORDS:
            root, *kin = forms_of(word)
            forms = {root: 1.0} | dict.fromkeys(kin, _KIN) | dict.fromkeys(_alike().get(root, ()), _ALIKE)
            words.append(Word(forms, _ASKING, False) if word in ASKING_WORDS else Word(forms))
        words += [Word({each: 1}, _ASKING, False) for each in _ASKING_CHINESE.findall(run)]
        run = _ASKING_CHINESE.sub(" ", run)
        for part in _EMPTY_CHINESE.sub(lambda match: match["whole"] or " ", run).split():
            words += [Word({pair: 1}, is_needed=False, is_pair=True) for pair in pairs_of(part)]
            words += [Word({character: 1}, _CHARACTER) for character in part]
    return {word.term: word for word in words}


@cache
def _alike() -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for group in ALIKE:
        roots = [forms_of(word)[0] for word in group]
        for root in roots:
            alike.setdefault(root, []).extend(each for each in roots if each != root)
    return alike
