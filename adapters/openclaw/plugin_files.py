"""The plugin as it is installed: its code, and what it has to know while botcmds is not running."""

import json
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from botcmds.base.i18n import language, t
from botcmds.core.command import ALIASES, CommandTable
from botcmds.openclaw.releases import ERAS, version_text

from .message import AFTER_LONG_NAME, MENTION

SETUP = "setup.json"
_BUILT_IN = "session"
_SLASH = rf"^\s*{MENTION}?/ ?"

MAYBE_OURS = rf"(?:{_SLASH}|{AFTER_LONG_NAME.pattern}/ ?)[a-z\u3400-\u9fff]"
"""Any other message costs no call."""


def surely_ours(table: CommandTable) -> str:
    """Lines that never reach the model, even with botcmds stopped."""
    return (
        rf"{_SLASH}(?:(?:{'|'.join(_registered(table))})(?![a-z_/-]|\.\w)"
        rf"|{'|'.join(table.spellings())}|{_BUILT_IN}[\s:]*(?:{'|'.join(table.spellings(_BUILT_IN))})"
        rf"|{_BUILT_IN}(?:@\w+)?[\s:]+(?:{'|'.join(table.children(_BUILT_IN))})(?![a-z:-]))"
    )


def _registered(table: CommandTable) -> dict[str, str]:
    """Each name that the plugin registers as a command, with its description."""
    names = {root: root for root in table.roots} | ALIASES
    return {name: table.roots[root] for name, root in names.items() if name != _BUILT_IN}


def _rules(table: CommandTable) -> dict[str, str]:
    since = next(traits.since for traits in ERAS if traits.conversation_access_key)
    return {
        "maybeOurs": MAYBE_OURS,
        "surelyOurs": surely_ours(table),
        "conversationAccessSince": version_text(since),
    }


def plugin_files(table: CommandTable, menu_language: str) -> dict[str, bytes]:
    with language(menu_language):
        commands = [{"name": name, "description": str(t(text))} for name, text in _registered(table).items()]
    setup = {"revision": revision(table), **_rules(table), "commands": commands}
    return {SETUP: json.dumps(setup, indent=2).encode(), **_code()}


def revision(table: CommandTable) -> str:
    return sha256(repr((_code(), _rules(table))).encode()).hexdigest()[:12]


def installed_revision(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / SETUP).read_bytes())["revision"])
    except (OSError, ValueError, KeyError):
        return None


@cache
def _code() -> dict[str, bytes]:
    """Read once, so that a running botcmds never installs the plugin of the one that replaces it."""
    found = (files("botcmds.adapters.openclaw") / "plugin").iterdir()
    return {file.name: file.read_bytes() for file in sorted(found, key=lambda file: file.name)}
