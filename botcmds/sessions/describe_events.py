"""The event log's words, which are stored in English, in the reader's language."""

import re

from botcmds.base.i18n import current_language, gettext_noop, translate
from botcmds.core.command import SESSION_SPELLING, CommandTable

_PHRASES = (
    gettext_noop("noted the conversation for the night"),
    gettext_noop("the chat's own timeout"),
    gettext_noop("stopped a probe"),
    gettext_noop("empty summary"),
    gettext_noop("to:memory"),
    gettext_noop("to:here"),
    gettext_noop("to:me"),
    gettext_noop("dm"),
    gettext_noop("group"),
    gettext_noop("thread"),
    gettext_noop("all"),
    gettext_noop("idle"),
    gettext_noop("daily"),
    gettext_noop("never"),
    gettext_noop("default"),
    gettext_noop("before"),
    gettext_noop("on"),
    gettext_noop("off"),
    gettext_noop("undo"),
    gettext_noop("reset"),
    gettext_noop("compaction"),
    gettext_noop("timeout"),
    gettext_noop("new"),
    gettext_noop("deleted"),
    gettext_noop("unknown"),
    gettext_noop("inferred"),
    gettext_noop("seen"),
    gettext_noop("ok"),
    gettext_noop("refused"),
    gettext_noop("failed"),
    gettext_noop("companion"),
    gettext_noop("bridge"),
    gettext_noop("shell"),
)
_LENGTHS = {
    "ms": gettext_noop("{count}ms"),
    "s": gettext_noop("{count}s"),
    "m": gettext_noop("{count}m"),
    "h": gettext_noop("{count}h"),
    "d": gettext_noop("{count}d"),
}
# A word inside a config key or a channel's name stays.
_KNOWN = re.compile(
    rf"(?<![^ (])(?:(?P<phrase>{'|'.join(_PHRASES)})|(?:\d+(?:{'|'.join(_LENGTHS)}))+)(?=:? |[,)]|$)"
)
_LENGTH = re.compile(r"(\d+)([a-z]+)")


def logged_words(stored: str) -> str:
    """A detail, a cause, a way in or an outcome."""

    def translated(match: re.Match[str]) -> str:
        if match["phrase"]:
            return translate(match["phrase"])
        lengths = _LENGTH.findall(match[0])
        return "".join(translate(_LENGTHS[unit]).format(count=count) for count, unit in lengths)

    return _KNOWN.sub(translated, stored)


def logged_command(table: CommandTable, path: str, detail: str) -> tuple[str, str]:
    """A command and what it changed."""
    if current_language() != "zh":
        return f"/{path}", detail
    words = path.split()
    for index in range(len(words)):
        command = table.by_path.get(" ".join(path.split()[: index + 1]))
        if command and command.spellings:
            words[index] = command.spellings[0]
    arguments = table.by_path[path].arguments if path in table.by_path else ()
    choices = {word: spelt for a in arguments for word, spelt in zip(a.choices, a.spellings, strict=False)}
    name = " ".join(SESSION_SPELLING if word == "session" else word for word in words)
    return f"/{name}", logged_words(" ".join(choices.get(word, word) for word in detail.split()))
