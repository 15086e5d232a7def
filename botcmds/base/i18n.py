"""Translation, with a language for each request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from gettext import NullTranslations, translation
from importlib import import_module

from botcmds.base.text import Span, Text, plain

DOMAIN = "botcmds"
LOCALES = {"en": "en", "zh": "zh_CN"}
_HAN = re.compile("[\u3400-\u9fff]")
_WORD = re.compile(r"(?<![/\w:])[a-z]+(?![\w:])", re.ASCII)
_EVERYDAY_ENGLISH = frozenset(
    ["i", "my", "we", "our", "you", "your", "the", "is", "are", "was", "did", "what", "how", "please", "of"]
)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SPACE_BESIDE_VALUE = re.compile(rf"(?<={_HAN.pattern}) (?=\{{)|(?<=\}}) (?={_HAN.pattern})")
_MIXED_SCRIPTS = re.compile(rf"{_HAN.pattern}[!-~]|[!-~]{_HAN.pattern}")
_current = ContextVar("language", default="en")


@contextmanager
def language(name: str) -> Iterator[None]:
    token = _current.set(name)
    try:
        yield
    finally:
        _current.reset(token)


def current_language() -> str:
    return _current.get()


def language_of(locale: str | None) -> str | None:
    """Our language for a tag such as `zh-Hans` or `en_US`, if we have one."""
    primary = re.split(r"[-_.]", (locale or "").lower())[0]
    return primary if primary in LOCALES else None


def language_written(text: str) -> str | None:
    """None where only the words of a command, or a name, show: those are the same in every language."""
    words = _WORD.findall(text.lower())
    is_english = not _EVERYDAY_ENGLISH.isdisjoint(words)
    if (characters := len(_HAN.findall(text))) and (not is_english or characters > len(words)):
        return "zh"
    return "en" if is_english else None


def choose_language(locale: str | None, typed: str, default: str) -> str:
    return language_written(typed) or language_of(locale) or default


@cache
def catalogue(name: str) -> NullTranslations:
    """The messages themselves are the English."""
    folder = import_module("botcmds.locales").__path__[0]
    return translation(DOMAIN, folder, [LOCALES[name]], fallback=name == "en")


@lru_cache(maxsize=2048)
def _template(name: str, message: str) -> tuple[Span | str, ...]:
    """Its fixed spans, with the name of each value between them."""
    translated = catalogue(name).gettext(message)
    if name == "zh":
        translated = _SPACE_BESIDE_VALUE.sub("", translated)
    parts: list[Span | str] = []
    for index, part in enumerate(translated.split("`")):
        if index % 2:
            parts.append(Span(part, is_code=True))
        else:
            pieces = enumerate(_PLACEHOLDER.split(part))
            parts += [piece if position % 2 else Span(piece) for position, piece in pieces if piece]
    return tuple(parts)


def t(message: str, /, **values: object) -> Text:
    """Translate `message`. Its `backticks` mark code; the values are only ever content."""
    spans: list[Span] = []
    for part in _template(_current.get(), message):
        if isinstance(part, str):
            spans += [span for span in plain(values[part]).spans if span.text]
        elif part.is_code:
            spans.append(Span(_PLACEHOLDER.sub(lambda match: str(values[match[1]]), part.text), is_code=True))
        else:
            spans.append(part)
    return Text(tuple(_spaced(spans) if _current.get() == "zh" else spans))


def _spaced(spans: list[Span]) -> Iterator[Span]:
    """Chinese takes a space beside a Latin word or a number, and only a value can tell whether it is one."""
    for before, span in zip([None, *spans], spans, strict=False):
        if before and _MIXED_SCRIPTS.fullmatch(_looks(before)[-1:] + _looks(span)[:1]):
            yield Span(" ")
        yield span


def _looks(span: Span) -> str:
    """Code is set apart like a Latin word, whatever it holds."""
    return "`" if span.is_code else span.text


def translate(message: str) -> str:
    """As it is written, for text that is no reply."""
    return catalogue(_current.get()).gettext(message)


def gettext_noop(message: str) -> str:
    """Mark a message for the catalogues; `t` translates it once the language is known."""
    return message
