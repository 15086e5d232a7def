"""What is typed after /probe."""

import re
from typing import NamedTuple

from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold, nearest
from botcmds.base.text import code, excerpt
from botcmds.core.call import Call
from botcmds.features.probe.rules import read_rules

DEFAULT_TURNS = 10
_OPTIONS = {"turns", "pad", "compact", "expect"}
_SPELLINGS = {"轮数": "turns", "填充": "pad", "压缩": "compact", "包含": "expect"}
_TURNS = re.compile(
    r"([-+]?\d+(?:[.,]\d+)?|[一二两三四五六七八九十百]+) ?(?:turns\b|轮)?(?:\s+|$)", re.IGNORECASE
)
_OPTION = re.compile(
    rf"([A-Za-zＡ-ｚ]+|{'|'.join(_SPELLINGS)})" r"""\s*[:：=]\s*(?:["“「]([^"”」\n]*)["”」]|(\S*))\s*"""
)
_QUESTION = re.compile(r"(?:^|(?<=[\s。？！]))(?:ask|问)[:：]", re.IGNORECASE)
_LONGEST_WORD = 60


class Options(NamedTuple):
    turns: int | None
    """None leaves it to the cost."""
    pad: int
    word: str
    opening: str
    questions: tuple[str, ...]
    compact_before: int


def read_options(call: Call) -> Options:
    rest, *questions = (part.strip() for part in _QUESTION.split(call.arguments))
    values: dict[str, str] = {}
    while rest:
        if "turns" not in values and (match := _TURNS.match(rest)):
            values["turns"] = match[1]
        elif (match := _OPTION.match(rest)) and (
            name := _SPELLINGS.get(match[1], fold(match[1]))
        ) in _OPTIONS - {*values}:
            values[name] = match[2] or match[3] or ""
        else:
            break
        rest = rest[match.end() :]
        if "expect" in values and not _OPTION.match(rest):
            break
    turns, pad = _number(call, "turns", values, DEFAULT_TURNS), _number(call, "pad", values, 0)
    word = values.get("expect", "").strip(",，;；")
    if rest and not read_rules(rest, fold(word)):
        if re.fullmatch("[a-z?]+", fold(rest)):
            guess = nearest(fold(rest), call.context.commands.children("probe"), 0.7)
            hint = (
                t("Did you mean `{guess}`?", guess=f"/probe {guess}") if guess else t("See `/session help`.")
            )
            raise Problem(t("I do not know that command."), hint)
        raise call.misuse(
            t("I can check a list, no table, or a name. Anything else needs `expect:WORD` first.")
        )
    if "expect" in values and not rest:
        raise call.misuse(t("After `expect:WORD`, write the instructions that ask for that word."))
    if len(word) > _LONGEST_WORD:
        raise Problem(t("The expected word takes at most {limit} characters.", limit=_LONGEST_WORD))
    if not all(questions):
        raise call.misuse(t("After `ask:`, write a question."))
    if any(message.startswith(("/", "!")) for message in (rest, *questions)):
        raise Problem(t("A message cannot start with `/` or `!`, as OpenClaw could take it for a command."))
    compact_before = _number(call, "compact", values, 0) if "compact" in values else 0
    if compact_before > turns:
        raise Problem(t("`compact:{turn}` needs at least {turn} turns.", turn=compact_before))
    is_chosen = "turns" in values or pad or compact_before
    return Options(turns if is_chosen else None, pad, word, rest, tuple(questions), compact_before)


def _number(call: Call, name: str, values: dict[str, str], default: int) -> int:
    bounds = next(argument.bounds for argument in call.command.arguments if argument.name == name)
    assert bounds
    typed = with_digits(fold(values.get(name, str(default))))
    if not (typed.isdecimal() and len(typed) < 10 and bounds[0] <= int(typed) <= bounds[1]):
        raise Problem(
            t(
                "{name} is a whole number from {least} to {most}, not `{typed}`.",
                name=t("The number of turns") if name == "turns" else code(f"{name}:"),
                least=bounds[0],
                most=bounds[1],
                typed=excerpt(typed, 20),
            )
        )
    return int(typed)
