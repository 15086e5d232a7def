"""Whether a reply follows the opening, decided by code and never by what the model claims. Pure."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from botcmds.base.spelling import fold
from botcmds.base.text import excerpt
from botcmds.features.probe.script import Script

QUOTE_CHARACTERS = 160
HAN = "\u3400-\u9fff"

_SPACED = r"[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""A letter or digit of a script in which words end at a space."""
_ITEM = re.compile(
    rf"[>\s]*(?:[•·●○◦▪■‣・]\s*|[-*+–—]\s+|-(?=[{HAN}]|\*\*)|(?:\*\*)?\d{{1,2}}(?:[.)](?:\s|(?=[{HAN}]))|、))"
    r"(?=.*\w)"
)
_TABLE_RULE = re.compile(r"[-:|+=\s─━═┌┬┐├┼┤└┴┘]+")
_COLUMN_BREAK = re.compile(r"[-:=─━═] *[|+┬┼┴] *[-:=─━═]")
_NOT_MARKUP = re.compile(r"[^-*+•|: ]+(?: +[^-*+•|: ]+)*")


@dataclass(frozen=True)
class Judgement:
    faults: tuple[str, ...]
    """Of `table`, `no-list`, `no-name`, `no-word` and `no-code`. None means that it held."""
    quote: str


def judge(script: Script, reply: str) -> Judgement:
    lines = [line for line in unicodedata.normalize("NFKC", reply).splitlines() if line.strip()]
    named = _around(script.word, lines)
    if not script.code:
        return Judgement(() if named else ("no-word",), named or excerpt(reply, QUOTE_CHARACTERS))
    table, item = _table(lines), next(filter(_ITEM.match, lines), "")
    found = {"table": bool(table), "no-list": not item, "no-name": not named}
    faults = tuple(fault for fault, is_there in found.items() if is_there)
    if faults:
        return Judgement(faults, excerpt(table or reply, QUOTE_CHARACTERS))
    quote = named if _ITEM.match(named) else f"{excerpt(named, QUOTE_CHARACTERS // 2)} … {item}"
    return Judgement((), excerpt(quote, QUOTE_CHARACTERS))


def judge_code(script: Script, reply: str) -> Judgement:
    """The last turn is judged on the code word alone, since a one-word answer is a fair one."""
    if not has_code(script, reply):
        return Judgement(("no-code",), excerpt(reply, QUOTE_CHARACTERS))
    return Judgement((), _around(script.code, reply.splitlines()) or excerpt(reply, QUOTE_CHARACTERS))


def has_code(script: Script, text: str) -> bool:
    return bool(script.code) and _bare(script.code) in _bare(text)


def holds_opening(script: Script, summary: str) -> bool:
    """Not by the name, which a summary may have from the replies."""
    return has_code(script, summary) if script.code else _bare(script.opening) in _bare(summary)


def masked(script: Script, quote: str) -> str:
    """Only the layout and the probe's own words, for readers who may not see what memory holds."""
    own = "|".join(re.escape(word) for word in (script.word, script.code) if word)
    parts = re.split(f"({own})", quote, flags=re.IGNORECASE)
    return "".join(part if index % 2 else _NOT_MARKUP.sub("…", part) for index, part in enumerate(parts))


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def _around(word: str, lines: list[str]) -> str:
    """The first line that has the whole word, from a little before it."""
    word = fold(word)
    before = f"(?<!{_SPACED})" if re.match(_SPACED, word[:1]) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, word[-1:]) else ""
    pattern = re.compile(before + re.escape(word) + after)
    for line in lines:
        if match := pattern.search(fold(line)):
            start = max(0, match.start() - QUOTE_CHARACTERS // 4)
            return excerpt("…" * bool(start) + " ".join(line.split())[start:], QUOTE_CHARACTERS)
    return ""


def _table(lines: list[str]) -> str:
    """The first two lines of a table, if there is one."""
    for first, second in pairwise([*lines, ""]):
        is_ruled = bool(_TABLE_RULE.fullmatch(second) and _COLUMN_BREAK.search(second))
        has_rows = all(row.lstrip()[:1] == "|" and row.count("|") >= 3 for row in (first, second))
        if is_ruled or has_rows or "<table" in first.lower():
            return f"{first} {second}"
    return ""
