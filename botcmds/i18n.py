"""Translation, with a language for each request."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files

from botcmds.text import Span, Text, plain

LOCALES = {"en": "en", "zh": "zh_CN"}
_HAN = re.compile("[\u3400-\u9fff]")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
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


def choose_language(locale: str | None, typed: str, default: str) -> str:
    return language_of(locale) or ("zh" if _HAN.search(typed) else default)


@cache
def _catalogue(name: str) -> dict[str, str]:
    from babel.messages.pofile import read_po

    messages = {}
    for path in (files("botcmds.locales") / LOCALES[name] / "LC_MESSAGES").iterdir():
        with path.open("rb") as file:
            messages.update({str(m.id): str(m.string) for m in read_po(file) if m.id and m.string})
    return messages


def t(message: str, /, **values: object) -> Text:
    """Translate `message`. Its `backticks` mark code; the values are only ever content."""
    name = _current.get()
    template = message if name == "en" else _catalogue(name).get(message, message)
    spans: list[Span] = []
    for index, part in enumerate(template.split("`")):
        if index % 2:
            spans.append(Span(_PLACEHOLDER.sub(lambda match: str(values[match[1]]), part), is_code=True))
            continue
        for position, piece in enumerate(_PLACEHOLDER.split(part)):
            spans.extend(plain(values[piece] if position % 2 else piece).spans)
    return Text(tuple(span for span in spans if span.text))


def later(message: str) -> str:
    """Mark a message for the catalogues; `t` translates it once the language is known."""
    return message
