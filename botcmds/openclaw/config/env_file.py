"""A `.env` file as Node's dotenv reads it. Python's library differs on colons, `#` and backslashes."""

import re

_QUOTES = "'\"`"
_QUOTED = "|".join(rf"{quote}(?:\\{quote}|[^{quote}])*{quote}" for quote in _QUOTES)
_ASSIGNMENT = re.compile(
    rf"""^[^\S\n]* (?:export\s+)? (?P<name>[A-Za-z0-9_.-]+) (?:\s*=|:\s)
    (?: \s*(?P<quoted>{_QUOTED}) (?=[^\S\n]*(?:\#|$))  # quotes count only around the whole value
      | (?P<bare>[^\#\n]*)                             # any `#` starts a comment
    )""",
    re.VERBOSE | re.MULTILINE,
)
_ENCLOSED = re.compile(rf"^([{_QUOTES}])(.*)\1$", re.DOTALL | re.MULTILINE)


def read_env_file(content: bytes) -> dict[str, str]:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    return {
        each["name"]: _value(each["quoted"] or each["bare"].strip()) for each in _ASSIGNMENT.finditer(text)
    }


def _value(written: str) -> str:
    value = _ENCLOSED.sub(r"\2", written)
    return value.replace(r"\n", "\n").replace(r"\r", "\r") if written.startswith('"') else value
