"""Which texts answer a query best: rare words count most, and the texts nearby lend theirs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botcmds.base.durations import DAY
from botcmds.sessions.search.corpus import Corpus, Numbers, Trait, speaker_term
from botcmds.sessions.search.query import Query

_CANDIDATES = 2000


@dataclass(frozen=True)
class Weights:
    """What a word counts for in a text nearby, where in the text itself it counts 1. Then, bonuses."""

    asked_before: float = 0.7
    before: float = 0.4
    after: float = 0.3
    two_before: float = 0.35
    two_after: float = 0.25
    in_sitting: float = 0.2
    name: float = 0.2
    named_speaker: float = 0.6
    role: float = 0.4
    in_period: float = 1.0
    after_period: float = 0.5
    period_alone: float = 1.0
    length: float = 0.1
    asks: float = -0.1
    tells_time: float = 0.1
    tells_when: float = 0.4
    own_story: float = 0.1
    opens_sitting: float = 0.1


WEIGHTS = Weights()


class Ranked(NamedTuple):
    score: float
    source: int
    number: int
    fit: float
    """The share of the query that the text and those nearby have, from 0 to 1."""
    has_all: bool
    """The text itself has each word that is needed."""


def rank(
    query: Query, sources: Sequence[tuple[Corpus, Numbers]], count: int, weights: Weights = WEIGHTS
) -> list[Ranked]:
    """Best first. With each corpus comes which of its texts may be read: the others count for nothing."""
    matches = [_Matches(query, corpus, allowed) for corpus, allowed in sources]
    total = sum(int(np.count_nonzero(allowed)) for _, allowed in sources)
    worth = []
    for index, word in enumerate(query.words):
        found = sum(each.frequency(index) for each in matches)
        is_name = any(len(each.spoken[index]) for each in matches) and len(word.term) > 1
        rarity = math.log(1 + (total - found + 0.5) / (found + 0.5)) if found else math.log(2 + total) / 2
        worth.append(rarity * word.weight * (weights.name if is_name else 1))
    ranked = [each for source, m in enumerate(matches) for each in m.best(source, worth, count, weights)]
    return sorted(ranked, key=lambda each: (-each.score, each.source, -each.number))[:count]


class _Matches:
    """Where the query's words are in one corpus."""

    def __init__(self, query: Query, corpus: Corpus, allowed: Numbers) -> None:
        self._query, self._corpus, self._allowed = query, corpus, allowed
        terms = [term for word in query.words for term in (*word.forms, speaker_term(word.term))]
        found = (numbers[allowed[numbers]] for numbers in corpus.having(terms))
        self._forms: list[list[tuple[Numbers, float]]] = []
        self.spoken: list[Numbers] = []
        """For each word, the texts of someone with that name."""
        for word in query.words:
            self._forms.append([(next(found), share) for share in word.forms.values()])
            self.spoken.append(next(found))

    def frequency(self, index: int) -> int:
        return len(self._forms[index][0][0]) or max(len(numbers) for numbers, _ in self._forms[index])

    def best(self, source: int, worth: list[float], count: int, weights: Weights) -> list[Ranked]:
        numbers, timely = self._candidates(worth, weights)
        if not len(numbers):
            return []
        matched, has_all, is_near = self._matched(numbers, worth, weights)
        in_time = timely[numbers]
        scores = (matched + weights.period_alone * (in_time > 0)) * np.exp(
            self._bonus(numbers, weights) + in_time
        )
        scores *= is_near | (in_time > 0)
        fits = matched / (sum(worth) or 1)
        order = np.lexsort((-numbers, -scores))[:count]
        rows = zip(*(each[order].tolist() for each in (scores, numbers, fits, has_all)), strict=True)
        return [Ranked(score, source, number, fit, whole) for score, number, fit, whole in rows if score > 0]

    def _candidates(self, worth: list[float], weights: Weights) -> tuple[Numbers, Numbers]:
        """The texts that are worth a close look, and each text's bonus for its time."""
        rough, timely = np.zeros(len(self._corpus), np.float32), self._timely(weights)
        for forms, value in zip(self._forms, worth, strict=True):
            for numbers, share in forms:
                rough[numbers] += value * share
        near = rough.copy()
        for step in (1, 2):
            near[step:] += rough[:-step] / 2
            near[:-step] += rough[step:] / 4
        near = (near + timely) * (1 + timely) * self._allowed
        numbers = np.flatnonzero(near > 0)
        if len(numbers) > _CANDIDATES:
            # Of those that tie, the latest stay.
            numbers = np.sort(
                numbers[np.argpartition(near[numbers] + numbers * 1e-12, -_CANDIDATES)[-_CANDIDATES:]]
            )
        return numbers, timely

    def _timely(self, weights: Weights) -> Numbers:
        at, timely = self._corpus.column("at"), np.zeros(len(self._corpus), np.float32)
        periods = [(start, end) for start, end in self._query.periods if len(at) and at.max() >= start]
        for _, end in periods:  # People tell of a day in the days that follow it.
            timely[(at >= end) & (at < end + 8 * DAY)] = weights.after_period
        for start, end in periods:
            timely[(at >= start) & (at < end)] = weights.in_period
        if self._query.asks_opening:
            timely[np.flatnonzero(self._allowed)[:4]] = 2 * weights.in_period
        return timely

    def _matched(
        self, numbers: Numbers, worth: list[float], weights: Weights
    ) -> tuple[Numbers, Numbers, Numbers]:
        """For each: the worth of the words in it or near it, whether it has all, and whether any is close."""
        sitting, last = self._corpus.column("sitting"), len(self._corpus) - 1
        steps = numbers + np.array([[0], [-1], [1], [-2], [2]])
        window = steps.clip(0, last)
        shares = [1, weights.before, weights.after, weights.two_before, weights.two_after]
        lent = np.array(shares, np.float32)[:, None].repeat(len(numbers), axis=1)
        lent[1, self._corpus.column("traits")[window[1]] & Trait.ASKS > 0] = weights.asked_before
        own_sitting = sitting[numbers]
        lent *= (window == steps) & (sitting[window] == own_sitting)
        matched, has_all, is_near = (
            np.zeros(len(numbers)),
            np.ones(len(numbers), bool),
            np.zeros(len(numbers), bool),
        )
        for word, forms, value in zip(self._query.words, self._forms, worth, strict=True):
            present, sittings = np.zeros(last + 1, np.float32), np.zeros(sitting[-1] + 1, np.float32)
            for having, share in sorted(forms, key=lambda form: form[1]):
                present[having] = sittings[sitting[having]] = share
            credits = present[window] * lent
            credit = credits.max(axis=0)
            matched += value * np.maximum(credit, weights.in_sitting * sittings[own_sitting])
            is_near |= credit > 0
            if word.is_needed:
                has_all &= credits[0] == 1
        return matched, has_all, is_near

    def _bonus(self, numbers: Numbers, weights: Weights) -> Numbers:
        query, traits = self._query, self._corpus.column("traits")[numbers]
        # A longer text says more, up to a point. Beyond it, it has the words by chance.
        bonus: Numbers = -weights.length * np.abs(np.log((self._corpus.column("length")[numbers] + 1) / 80))
        for trait, weight in (
            (Trait.ASKS, weights.asks),
            (Trait.TELLS_TIME, weights.tells_when if query.asks_when else weights.tells_time),
            (Trait.OWN_STORY, weights.own_story),
            (Trait.OPENS_SITTING, weights.opens_sitting),
        ):
            bonus += weight * (traits & trait > 0)
        if query.by_user is not None:
            bonus += weights.role * ((traits & Trait.BY_USER > 0) == query.by_user)
        names = (each for word, each in zip(query.words, self.spoken, strict=True) if len(word.term) > 1)
        if (spoken := next(filter(len, names), None)) is not None:
            bonus += weights.named_speaker * np.isin(numbers, spoken, kind="table")
        return bonus
