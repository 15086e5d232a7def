"""The plugin as it is installed: its code, and what it has to know while botcmds is not running."""

import json
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from botcmds.base.i18n import language, t
from botcmds.core.command import ALIASES, COMMANDS, ROOTS
from botcmds.openclaw.releases import ERAS, version_text

from .message import MENTION

SETUP = "setup.json"
_BUILT_IN = "session"
_REGISTERED = {
    name: root for name, root in ({root: root for root in ROOTS} | ALIASES).items() if name != _BUILT_IN
}
_SUBCOMMANDS = dict.fromkeys(c.path.split()[1] for c in COMMANDS if c.path.startswith(f"{_BUILT_IN} "))
_SLASH = rf"^\s*{MENTION}?/ ?"

MAYBE_OURS = rf"{_SLASH}[a-z]"
"""Any other message costs no call."""
SURELY_OURS = (
    rf"{_SLASH}(?:(?:{'|'.join(_REGISTERED)})(?![a-z0-9_/-]|\.\w)"
    rf"|{_BUILT_IN}(?:@\w+)?[\s:]+(?:{'|'.join(_SUBCOMMANDS)})(?![a-z:-]))"
)
"""These never reach the model, even with botcmds stopped."""

_RULES = {
    "maybeOurs": MAYBE_OURS,
    "surelyOurs": SURELY_OURS,
    "conversationAccessSince": version_text(
        next(traits.since for traits in ERAS if traits.conversation_access_key)
    ),
}


def plugin_files(menu_language: str) -> dict[str, bytes]:
    with language(menu_language):
        commands = [{"name": name, "description": str(t(ROOTS[root]))} for name, root in _REGISTERED.items()]
    setup = {"revision": revision(), **_RULES, "commands": commands}
    return {SETUP: json.dumps(setup, indent=2).encode(), **_code()}


def revision() -> str:
    return sha256(repr((_code(), _RULES)).encode()).hexdigest()[:12]


def installed_revision(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / SETUP).read_bytes())["revision"])
    except (OSError, ValueError, KeyError):
        return None


def _code() -> dict[str, bytes]:
    found = (files("botcmds.adapters.openclaw") / "plugin").iterdir()
    return {file.name: file.read_bytes() for file in sorted(found, key=lambda file: file.name)}
