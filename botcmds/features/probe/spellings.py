"""Finding a name or a code word however a model spells it. Pure.

The libraries load their dictionaries when imported, so they are imported only when a reply needs them.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from botcmds.base.spelling import fold

HAN = "\u3400-\u9fff"

_SPACED = r"[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""A letter or digit of a script in which words end at a space."""
_CHINESE_NUMBER = re.compile("[零〇一二两三四五六七八九十百千幺壹贰叁肆伍陆柒捌玖拾佰仟]{2,}")
_DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_NAME = re.compile(rf"\b(?:{'|'.join(_DIGIT_NAMES)})\b")


def has_han(text: str) -> bool:
    return re.search(f"[{HAN}]", text) is not None


def bare(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def find_word(word: str, text: str) -> slice | None:
    """Where `text` has the whole word: in any case or width, in traditional characters or in pinyin."""
    word = fold(word)
    folded, origins = _folded(text)
    match = re.search(_whole(re.escape(word).replace(r"\ ", r"\s+"), word), folded)
    if not match and has_han(word):
        # Traditional characters map one to one, so positions stay.
        simple = _simplified(folded)
        match = re.search(re.escape(_simplified(word)), simple) if len(simple) == len(folded) else None
        if not match and len(word) > 1:
            toneless = "".join(unicodedata.normalize("NFD", letter)[0] for letter in folded)
            match = re.search(_whole(_pinyin(word), "a"), toneless)
    return slice(origins[match.start()], origins[match.end() - 1] + 1) if match else None


def find_code(code: str, text: str) -> slice | None:
    """A code is a word and a number. Both must be there, but other words may stand between them."""
    stem = code.rstrip("0123456789")
    number = r"[\s,.-]?".join(code[len(stem) :])
    if not re.search(rf"(?<!\d){number}(?!\d)", _with_digits(fold(text))):
        return None
    found = find_word(stem, re.sub(r"\d", " ", text))
    return found or (slice(0, 0) if bare(stem) in bare(text) else None)


def _folded(text: str) -> tuple[str, list[int]]:
    """The text without case or width, and where each of its characters came from."""
    pieces = [letter if letter.isspace() else fold(letter) for letter in text]
    return "".join(pieces), [index for index, piece in enumerate(pieces) for _ in piece]


def _whole(pattern: str, word: str) -> str:
    before = f"(?<!{_SPACED})" if re.match(_SPACED, word[:1]) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, word[-1:]) else ""
    return before + pattern + after


def _with_digits(text: str) -> str:
    text = _DIGIT_NAME.sub(lambda match: str(_DIGIT_NAMES.index(match[0])), text)
    return _CHINESE_NUMBER.sub(_in_digits, _simplified(text))


def _in_digits(numeral: re.Match[str]) -> str:
    import cn2an

    with suppress(ValueError, KeyError):
        return str(int(cn2an.cn2an(numeral[0], "smart")))
    return numeral[0]


def _pinyin(word: str) -> str:
    from pypinyin import Style, pinyin

    readings = pinyin(word, style=Style.NORMAL, heteronym=True)
    syllables = ("|".join(re.escape(each).replace("v", "[uv]") for each in one) for one in readings)
    return r"[ '’-]?".join(f"(?:{syllable})" for syllable in syllables)


def _simplified(text: str) -> str:
    return _converter()(text) if has_han(text) else text


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert
