"""Turning text into the terms by which it is found."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from botcmds.base.spelling import fold
from botcmds.sessions.search.vocabulary import BASE_FORMS

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""The scripts that are found by characters and their pairs."""
PIECE = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+(?:['’][a-z]+)?)")
"""A run of such characters, or a word."""

_HAN = re.compile("[\u3400-\u9fff]")
_ENDING = re.compile(r"(?<=\w{5})(?:i|ship|hood|ist)$")
_KIN_LETTERS = 4


class _Simplified(dict[int, str]):
    """A table for `str.translate`. One character at a time, a word is the same in any sentence."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        self[point] = _to_simplified()(character) if _HAN.match(character) else character
        return self[point]


_SIMPLIFIED = _Simplified()


@cache
def _to_simplified() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert


@cache
def _stemmer() -> Callable[[str], str]:
    from Stemmer import Stemmer

    stem: Callable[[str], str] = Stemmer("english", 0).stemWord
    return stem


def normal(text: str) -> str:
    """Letter case, width and traditional forms no longer matter."""
    if text.isascii():
        return text.lower()
    return fold(text).translate(_SIMPLIFIED) if _HAN.search(text) else fold(text)


@lru_cache(maxsize=50_000)
def forms_of(word: str) -> tuple[str, ...]:
    """A word's root and, if it is long enough, a looser term that its kin and misspellings share."""
    word = re.split("['’]", word)[0]
    if not word.isascii():
        word = "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
    root = _ENDING.sub("", _stemmer()(BASE_FORMS.get(word, word)))
    return (root, f"{root[:_KIN_LETTERS]}~") if len(root) >= _KIN_LETTERS and root.isalpha() else (root,)


def pairs_of(run: str) -> list[str]:
    return list(map(str.__add__, run, run[1:]))


def terms_of(normal_text: str) -> set[str]:
    terms: set[str] = set()
    for run, word in PIECE.findall(normal_text):
        if word:
            terms.update(forms_of(word))
        else:
            terms.update(run, pairs_of(run))
    return terms
