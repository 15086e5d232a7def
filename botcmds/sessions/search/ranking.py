"""Which texts answer a query best: rare words count most, and the texts nearby lend theirs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botcmds.base.durations import DAY
from botcmds.sessions.search.corpus import Corpus, Numbers, Trait, speaker_term
from botcmds.sessions.search.query import Query

_CANDIDATES = 1000
_RARITY_POWER = 1.2
_BEST_LENGTH = 60
"""In terms."""


@dataclass(frozen=True)
class Weights:
    """What a word counts for in a text nearby, where in the text itself it counts 1. Then, bonuses."""

    asked_before: float = 0.9
    before: float = 0.4
    after: float = 0.35
    two_before: float = 0.5
    two_after: float = 0.25
    further_before: float = 0.25
    in_sitting: float = 0.15
    repeated: float = 0.2
    name: float = 0.2
    named_speaker: float = 0.6
    role: float = 0.4
    in_period: float = 1.0
    after_period: float = 0.5
    period_alone: float = 1.0
    length: float = 0.07
    asks: float = -0.1
    tells_time: float = 0.1
    tells_when: float = 0.4
    own_story: float = 0.1
    opens_sitting: float = 0.1
    tells_nothing: float = -0.4
    answers: float = 0.08


WEIGHTS = Weights()


class Ranked(NamedTuple):
    score: float
    source: int
    number: int
    fit: float
    """The share of the query that the text and those nearby have, from 0 to 1."""
    has_all: bool
    """The text itself has each word that is needed."""
    is_bystander: bool
    """It has none of the words, answers no question that has them, and is of no day that was named."""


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
        worth.append(rarity**_RARITY_POWER * word.weight * (weights.name if is_name else 1))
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
        has_word = any(len(numbers) for forms in self._forms for numbers, _ in forms)
        if not (has_word or self._query.names_time):
            return []
        numbers, timely = self._candidates(worth, weights)
        if not len(numbers):
            return []
        credits = self._credits(numbers, weights)
        matched, fits = self._matched(numbers, credits, worth, weights)
        own, words = credits[:, 0], self._query.words
        pairs = own[[word.is_pair for word in words]]
        has_all = (own[[word.is_needed for word in words]] == 1).all(axis=0) & own.any(axis=0)
        has_all &= 2 * pairs.sum(axis=0) >= len(pairs)
        is_near = credits.any(axis=(0, 1))
        in_time = timely[numbers]
        scores = (matched + weights.period_alone * (in_time > 0)) * np.exp(
            self._bonus(numbers, weights) + in_time
        )
        scores *= is_near | (in_time > 0)
        is_answer = self._answers(numbers) & credits[:, 1].any(axis=0)
        is_bystander = ~(own.any(axis=0) | is_answer | (in_time >= weights.in_period))
        order = np.lexsort((-numbers, -scores))[:count]
        rows = zip(
            *(each[order].tolist() for each in (scores, numbers, fits, has_all, is_bystander)), strict=True
        )
        return [Ranked(score, source, *rest) for score, *rest in rows if score > 0]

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
        if self._query.names_time:
            near = (near + timely) * (1 + timely)
        numbers = np.flatnonzero((near > 0) & self._allowed)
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

    def _credits(self, numbers: Numbers, weights: Weights) -> Numbers:
        """By word, by place in the window (the text itself first) and by candidate."""
        sitting = self._corpus.column("sitting")
        shares = {0: 1, -1: weights.before, 1: weights.after, -2: weights.two_before, 2: weights.two_after}
        shares |= {-3: weights.further_before, -4: weights.further_before}
        steps = numbers + np.array(list(shares))[:, None]
        window = steps.clip(0, len(sitting) - 1)
        lent = np.array(list(shares.values()), np.float32)[:, None].repeat(len(numbers), axis=1)
        lent[1, self._answers(numbers)] = weights.asked_before
        lent *= (window == steps) & (sitting[window] == sitting[numbers])
        credits = np.zeros((len(self._forms), *window.shape), np.float32)
        for credit, forms in zip(credits, self._forms, strict=True):
            credit[:] = _shares(forms, len(sitting))[window] * lent
        return credits

    def _matched(
        self, numbers: Numbers, credits: Numbers, worth: list[float], weights: Weights
    ) -> tuple[Numbers, Numbers]:
        """For each candidate: the worth of the words in and around it, and its fit."""
        sitting, nearest = self._corpus.column("sitting"), credits.max(axis=1)
        credit = nearest + weights.repeated * (credits.sum(axis=1) - nearest)
        for row, forms in zip(credit, self._forms, strict=True):
            sittings = _shares([(sitting[having], share) for having, share in forms], sitting[-1] + 1)
            np.maximum(row, weights.in_sitting * sittings[sitting[numbers]], out=row)
        values = np.array(worth)[:, None]
        return (values * credit).sum(axis=0), (values * nearest).sum(axis=0) / (sum(worth) or 1)

    def _answers(self, numbers: Numbers) -> Numbers:
        traits = self._corpus.column("traits")
        answers: Numbers = (traits[numbers - 1] & Trait.ASKS > 0) & (
            traits[numbers] & Trait.OPENS_SITTING == 0
        )
        return answers

    def _bonus(self, numbers: Numbers, weights: Weights) -> Numbers:
        query, traits = self._query, self._corpus.column("traits")[numbers]
        # A longer text says more, up to a point. Beyond it, it has the words by chance.
        bonus: Numbers = -weights.length * np.abs(
            np.log((self._corpus.column("length")[numbers] + 1) / _BEST_LENGTH)
        )
        for trait, weight in (
            (Trait.ASKS, weights.asks),
            (Trait.TELLS_TIME, weights.tells_when if query.asks_when else weights.tells_time),
            (Trait.OWN_STORY, weights.own_story),
            (Trait.TELLS_NOTHING, weights.tells_nothing),
            (Trait.OPENS_SITTING, weights.opens_sitting),
        ):
            bonus += weight * (traits & trait > 0)
        bonus += weights.answers * self._answers(numbers)
        if query.by_user is not None:
            bonus += weights.role * ((traits & Trait.BY_USER > 0) == query.by_user)
        names = (each for word, each in zip(query.words, self.spoken, strict=True) if len(word.term) > 1)
        if (spoken := next(filter(len, names), None)) is not None:
            bonus += weights.named_speaker * np.isin(numbers, spoken, kind="table")
        return bonus


def _shares(forms: list[tuple[Numbers, float]], length: int) -> Numbers:
    """For each number, the most that a form found there counts for."""
    shares = np.zeros(length, np.float32)
    for having, share in sorted(forms, key=lambda form: form[1]):
        shares[having] = share
    return shares
