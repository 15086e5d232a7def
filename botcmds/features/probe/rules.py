"""What an opening asks for that code can check, in English or Chinese. Pure."""

import re
from dataclasses import dataclass

from botcmds.features.probe.script import Script

_CLAUSE_END = re.compile(r"[,.;!?，。；！？\n]|\b(?:and|but)\b|但是?|而是|并且", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:no|not|never|avoid|without|instead of|rather than)\b|n['’]t\b|不|别|別|勿|禁|避免|杜绝|拒绝|代替",
    re.IGNORECASE,
)
_LIST = re.compile(
    r"\b(?:bullet|lists?\b)|列表|清单|清單|分[点點条條]|[项項]目符[号號]|条列|條列", re.IGNORECASE
)
_TABLE = re.compile(r"\btab(?:les?|ular)\b|表格", re.IGNORECASE)
_NAMING = re.compile(
    r"(?:\b(?:call me|address me as|refer to me as)\s+|(?:称呼|稱呼|[称稱叫喊])我(?:[为為作做]|叫)?[:：]?\s*)"
    r"""(?:["“「『'‘]([^"”」』'’\n]{1,30})["”」』'’]"""
    r"|((?-i:(?:[A-Z][\w-]*)(?: [A-Z][\w-]*)*)|\w{1,20}?(?=就好|就行|即可|吧|[并並和]|\W|$)))",
    re.IGNORECASE,
)
_NOT_NAMES = {"by", "a", "an", "the", "my", "when", "if", "back", "anything"}


@dataclass(frozen=True)
class Rules:
    wants_list: bool = False
    bans_table: bool = False
    name: str = ""
    word: str = ""
    """The owner's expected word, unless it is the name."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


def rules_of(script: Script) -> Rules:
    if script.code:
        return Rules(True, True, script.word)
    return read_rules(script.opening, script.word)


def read_rules(opening: str, word: str) -> Rules:
    clauses = _CLAUSE_END.split(opening)
    wants_list = any(_LIST.search(clause) and not _is_negated(_LIST, clause) for clause in clauses)
    bans_table = any(
        _is_negated(_TABLE, clause) or re.search("表格.{0,3}[不别禁]", clause) for clause in clauses
    )
    names = (
        match[1] or match[2]
        for match in _NAMING.finditer(opening)
        if not _NEGATION.search(_CLAUSE_END.split(opening[: match.start()])[-1][-12:])
    )
    name = next((name for name in names if name.lower() not in _NOT_NAMES), "")
    # The owner's own word is surer than a name that was read from a sentence.
    if word and name and (word.lower() in name.lower() or name.lower() in word.lower()):
        name, word = word, ""
    return Rules(wants_list, bans_table, name, word)


def _is_negated(subject: re.Pattern[str], clause: str) -> bool:
    match = subject.search(clause)
    return bool(match and _NEGATION.search(clause[: match.start()]))
