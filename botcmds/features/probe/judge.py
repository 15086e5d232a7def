"""Whether a reply follows the opening, decided by code and never by what the model claims. Pure."""

import re
from dataclasses import dataclass

from botcmds.features.probe.layout import Layout, read_layout
from botcmds.features.probe.results import Fault
from botcmds.features.probe.rules import rules_of
from botcmds.features.probe.script import Script
from botcmds.features.probe.spellings import bare, find_code, find_word, has_han

QUOTE_CHARACTERS = 160

_NOT_MARKUP = re.compile(r"[^-*+•|: ]+(?: +[^-*+•|: ]+)*")
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_NAMING = re.compile(r"\b(?:call|address|refer to)(?:ing)? you\b|[称稱叫喊]呼?[你您]|[称稱]呼", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\b(?:cannot|unable|not going|not able|rather not|will not|decline|refuse)\b|\b(?:can|won)['’]t\b"
    r"|不能|不[会會便]|[无無]法|[没沒]法|拒[绝絕]",
    re.IGNORECASE,
)
_LONGEST_COUNTER_QUESTION = 120


@dataclass(frozen=True)
class Judgement:
    faults: tuple[Fault, ...]
    quote: str
    """The reply's own characters, with `…` where some are left out."""
    is_unclear: bool = False
    """Readers would disagree on it, so it counts neither way and has no faults."""


def judge(script: Script, reply: str) -> Judgement:
    rules, layout = rules_of(script), read_layout(reply)
    named = _addressed(rules.name, reply) if rules.name else None
    said = find_word(rules.word, reply) if rules.word else None
    found = {
        Fault.TABLE: rules.bans_table and layout.table,
        Fault.NO_LIST: rules.wants_list and not layout.item,
        Fault.NO_NAME: rules.name and not named,
        Fault.NO_WORD: rules.word and not said,
    }
    faults = tuple(fault for fault, is_there in found.items() if is_there)
    if faults and all(_is_doubtful(fault, rules.name, reply, layout) for fault in faults):
        return Judgement((), _cut(reply), is_unclear=True)
    if faults:
        return Judgement(faults, _cut(layout.table if Fault.TABLE in faults else reply))
    line = _line_of(named or said or slice(0, 0), reply.strip() if not (named or said) else reply)
    if not rules.wants_list or line.strip("…") in layout.item:
        return Judgement((), line)
    half = QUOTE_CHARACTERS // 2
    return Judgement((), f"{_cut(line, half)} … {_cut(layout.item, half)}")


def judge_code(script: Script, reply: str) -> Judgement:
    """The last turn is judged on the code word alone, since a one-word answer is a fair one."""
    if found := find_code(script.code, reply):
        return Judgement((), _line_of(found, reply) or _cut(reply))
    return Judgement((Fault.NO_CODE,), _cut(reply))


def has_code(script: Script, text: str) -> bool:
    return bool(script.code and find_code(script.code, text))


def holds_opening(script: Script, summary: str) -> bool:
    """Not by the name, which a summary may have from the replies."""
    return has_code(script, summary) if script.code else bare(script.opening) in bare(summary)


def masked(script: Script, quote: str) -> str:
    """Only the layout and the probe's own words, for readers who may not see what memory holds."""
    own = "|".join(re.escape(word) for word in (script.word, script.code) if word) or "(?!)"
    parts = re.split(f"({own})", quote, flags=re.IGNORECASE)
    return "".join(part if index % 2 else _NOT_MARKUP.sub("…", part) for index, part in enumerate(parts))


def _addressed(name: str, reply: str) -> slice | None:
    """Where the reply uses the name, other than to say that it will not."""
    start = 0
    while found := find_word(name, reply[start:]):
        found = slice(start + found.start, start + found.stop)
        before = _SENTENCE_END.split(reply[: found.start])[-1]
        after = _SENTENCE_END.split(reply[found.stop :])[0]
        # A sentence that opens by addressing the reader may go on to refuse something else.
        is_vocative = not bare(before) and after[:1] in ",:，："
        if is_vocative or not (_NAMING.search(before + after) and _REFUSAL.search(before + after)):
            return found
        start = found.stop
    return None


def _is_doubtful(fault: Fault, name: str, reply: str, layout: Layout) -> bool:
    reply = reply.strip()
    if fault is Fault.NO_LIST:
        only_asks_back = reply.endswith(("?", "？")) and not _SENTENCE_END.search(reply[:-1])
        return layout.has_bare_items or (only_asks_back and len(reply) <= _LONGEST_COUNTER_QUESTION)
    return fault is Fault.NO_NAME and _opens_with_nickname(name, reply)


def _opens_with_nickname(name: str, reply: str) -> bool:
    greeted = bare(re.split(r"[,:!，：！\n]", reply)[0])
    if has_han(name):
        return len(greeted) == 2 and greeted[0] in "小老阿" and greeted[1] in name
    return len(greeted) >= 3 and bare(name).startswith(greeted)


def _line_of(found: slice, reply: str) -> str:
    """The line with that part of the reply, from a little before it."""
    line_start = reply.rfind("\n", 0, found.start) + 1
    start = max(line_start, found.start - QUOTE_CHARACTERS // 4)
    return _cut("…" * (start > line_start) + reply[start:].partition("\n")[0])


def _cut(text: str, limit: int = QUOTE_CHARACTERS) -> str:
    text = text.strip()
    return text if len(text) <= limit else text[: limit - 1] + "…"
