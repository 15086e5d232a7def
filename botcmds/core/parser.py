"""From a typed line to a command in the table."""

import re
from dataclasses import dataclass

from botcmds.base.spelling import fold, nearest
from botcmds.core.command import ALIASES, BY_PATH, ROOTS, Command

MAX_COMMAND_CHARACTERS = 4096

_LETTERS = "A-Za-zＡ-Ｚａ-ｚ"
_BLANK = r"[\s\u200b-\u200f\u2060\ufeff]"
_CHINESE_WORDS = {
    "状态": "status",
    "策略": "policy",
    "规则": "policy",
    "为什么": "why",
    "原因": "why",
    "帮助": "help",
    "恢复": "resume",
    "找回": "resume",
    "通知": "notify",
    "日志": "log",
    "确认": "confirm",
    "停止": "stop",
    "闲置": "idle",
    "默认": "default",
    "设置": "set",
    "预设": "preset",
    "队列": "queue",
    "撤销": "undo",
}
_ROOT = re.compile(
    rf"{_BLANK}*[/／] ?([{_LETTERS}]+)(?:[@＠][A-Za-z0-9_]+)?(?![{_LETTERS}0-9_/-]|\.\w)[:：]?{_BLANK}*"
)
_WORD = re.compile(
    rf"([{_LETTERS}]+(?:-[{_LETTERS}]+)?|{'|'.join(_CHINESE_WORDS)})(?:@[A-Za-z0-9_]+)?"
    rf"(?![{_LETTERS}:：])(?:[.。?？!！]+$)?{_BLANK}*"
)
_BUILT_IN = {"session idle", "session max-age", "session unbind"}
# Close enough for a slip of the finger, and too strict for another bot's or a skill's command.
_TYPO = 0.82


@dataclass(frozen=True)
class Parsed:
    command: Command | None
    """None for a line that is ours but names no command."""
    arguments: str = ""
    """As typed, line breaks included."""
    guess: str | None = None
    """The nearest command, with its slash."""


def _children(path: str) -> list[str]:
    depth = len(path.split())
    words = [known.split()[depth] for known in BY_PATH if known.startswith(f"{path} ")]
    return list(dict.fromkeys(words))


_CHILDREN = {path: _children(path) for path in (*ROOTS, *BY_PATH)}


def _next_word(text: str) -> tuple[str, str]:
    if not (match := _WORD.match(text)):
        return "", text
    return _CHINESE_WORDS.get(match[1]) or fold(match[1]), text[match.end() :]


def parse(text: str, *, addressed: bool = False, bare_session: bool = False) -> Parsed | None:
    """None if the line is not ours.

    OpenClaw has a `/session` of its own, so the bare word is ours only with `bare_session`, and
    unknown subcommands only if the line was `addressed` to us or they look like a typo.
    """
    if not (match := _ROOT.match(text)):
        return None
    typed, rest = fold(match[1]), text[match.end() :].rstrip()
    path = ALIASES.get(typed, typed)
    addressed = addressed or typed in ALIASES
    if path not in ROOTS:
        return _mistyped_root(typed, rest, addressed)
    while children := _CHILDREN[path]:
        word, after = _next_word(rest)
        if word in children:
            path, rest = f"{path} {word}", after
        elif path in BY_PATH and word and word == BY_PATH[path].leaf:
            return Parsed(BY_PATH[path], after)
        elif path == "session" and not rest:
            return Parsed(BY_PATH["session status"]) if addressed or bare_session else None
        elif f"{path} {word}" in _BUILT_IN:
            return (
                Parsed(None, guess="/session policy idle" if word == "idle" else None) if addressed else None
            )
        elif guess := nearest(word, children, 0.7):
            return Parsed(None, guess=f"/{path} {guess}")
        elif path == "session":
            return Parsed(None) if addressed else None
        else:
            break
    return Parsed(BY_PATH[path], rest)


def _mistyped_root(typed: str, rest: str, addressed: bool) -> Parsed | None:
    if addressed and typed in ("start", "help"):
        return Parsed(BY_PATH["session help"])
    swapped = next((root for root in ROOTS if sorted(root) == sorted(typed)), None)
    root = swapped or nearest(typed, ROOTS, 0.6 if addressed else _TYPO)
    if root == "session" or (addressed and root is None):
        word = nearest(_next_word(rest)[0] if root else typed, _CHILDREN["session"], 0.7)
        if word:
            return Parsed(None, guess=f"/session {word}")
        return Parsed(None, guess=root and "/session status") if addressed else None
    return Parsed(None, guess=f"/{root}") if root else None


def is_ours(text: str) -> bool:
    return parse(text) is not None
