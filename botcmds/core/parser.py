"""From a typed line to a command in the table."""

import re
from dataclasses import dataclass

from botcmds.base.spelling import fold, nearest
from botcmds.core.command import ALIASES, Command, CommandTable

MAX_COMMAND_CHARACTERS = 4096

_LETTERS = "A-Za-zＡ-Ｚａ-ｚ"
_BLANK = r"[\s\u200b-\u200f\u2060\ufeff]"
MENTIONS = (
    r"(?:(?:<at [^>]*>[^<]*</at>|<@[!&]?\w+>|@[^\s/@]*[^\x00-\x7f\s](?![^\s/@／]))\s*|@[^\s/]+\s+){1,5}"
)
"""Names that a command may follow, though `@scope/probe` is a package. This is also valid JavaScript."""
_SLASH = re.compile(rf"{_BLANK}*(?:{MENTIONS})?[/／] ?")
_AFTER_ROOT = rf"[:：,，、;；。!！?？]?{_BLANK}*"
_ROOT = re.compile(rf"([{_LETTERS}]+)(?:[@＠][A-Za-z0-9_]+)?(?![{_LETTERS}_/-]|\.\w){_AFTER_ROOT}")
_AFTER_WORD = rf"(?:[.。?？!！]+$)?{_BLANK}*"
_WORD = re.compile(rf"([{_LETTERS}]+(?:-[{_LETTERS}]+)?)(?:@[A-Za-z0-9_]+)?(?![{_LETTERS}:：]){_AFTER_WORD}")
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

    @property
    def path(self) -> str:
        return self.command.path if self.command else ""


def _next_word(text: str) -> tuple[str, str]:
    match = _WORD.match(text)
    return (fold(match[1]), text[match.end() :]) if match else ("", text)


def _spelled(table: CommandTable, path: str, text: str) -> tuple[str, str] | None:
    """The path that a Chinese word leads to, and what follows it."""
    if text.isascii():
        return None
    for word, longer in table.spellings(path).items():
        if text.startswith(word):
            return longer, re.sub(f"^{_AFTER_ROOT}", "", text.removeprefix(word))
    return None


def parse(
    table: CommandTable, text: str, *, addressed: bool = False, bare_session: bool = False
) -> Parsed | None:
    """None if the line is not ours.

    OpenClaw has a `/session` of its own, so the bare word is ours only with `bare_session`, and
    unknown subcommands only if the line was `addressed` to us or they look like a typo.
    """
    if not (slash := _SLASH.match(text)):
        return None
    line = text[slash.end() :].rstrip()
    if spelled := _spelled(table, "", line):
        (path, rest), addressed = spelled, True
    elif match := _ROOT.match(line):
        typed, rest = fold(match[1]), line[match.end() :]
        path, addressed = ALIASES.get(typed, typed), addressed or typed in ALIASES
        if path not in table.roots:
            return _mistyped_root(table, typed, rest, addressed)
    else:
        return Parsed(None) if addressed and line and not line.isascii() else None
    while children := table.children(path):
        if implied := table.implied(path, rest):
            return Parsed(implied, rest)
        word, after = _next_word(rest)
        if spelled := _spelled(table, path, rest):
            path, rest = spelled
        elif word in children:
            path, rest = f"{path} {word}", after
        elif path in table.by_path and word and word == table.by_path[path].leaf:
            return Parsed(table.by_path[path], after)
        elif path == "session" and not rest:
            return Parsed(table.by_path["session status"]) if addressed or bare_session else None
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
    return Parsed(table.by_path[path], rest)


def _mistyped_root(table: CommandTable, typed: str, rest: str, addressed: bool) -> Parsed | None:
    if addressed and typed in ("start", "help"):
        return Parsed(table.by_path["session help"])
    swapped = next((root for root in table.roots if sorted(root) == sorted(typed)), None)
    root = swapped or nearest(typed, table.roots, 0.6 if addressed else _TYPO)
    if root == "session" or (addressed and root is None):
        word = nearest(_next_word(rest)[0] if root else typed, table.children("session"), 0.7)
        if word:
            return Parsed(None, guess=f"/session {word}")
        return Parsed(None, guess=root and "/session status") if addressed else None
    return Parsed(None, guess=f"/{root}") if root else None


def is_ours(table: CommandTable, text: str) -> bool:
    return parse(table, text) is not None
