"""What installing adds to OpenClaw's config, and how exactly that is taken out again."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.config.edit import Draft
from botcmds.openclaw.config.load import KeyPath, dig, items
from botcmds.openclaw.view import View

from .layout import (
    ALLOW,
    CONVERSATION_ACCESS,
    ENABLED,
    ENTRY,
    PLUGIN_ID,
    is_allowed,
    plugin_folder,
)

_DENY = ("plugins", "deny")
_LOAD_PATHS = ("plugins", "load", "paths")


@dataclass
class Receipt:
    """What the config cannot tell later: which of its parts were there before."""

    created: dict[str, list[str]] = field(default_factory=dict)
    """For each dotted key that was added, the outermost key that had to be made for it."""
    was_allowlisted: bool = False
    made_extensions_folder: bool = False

    @classmethod
    def read(cls, path: Path) -> Self | None:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(path.read_bytes()))
        return None

    def dumps(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode()

    def note(self, view: View, path: KeyPath) -> None:
        missing = (path[:end] for end in range(1, len(path) + 1) if dig(view.data, *path[:end]) is None)
        self.created.setdefault(".".join(path), list(next(missing, ())))

    def created_for(self, path: KeyPath) -> KeyPath:
        return tuple(self.created.get(".".join(path), ()))


def add_bridge(draft: Draft, receipt: Receipt) -> None:
    view = draft.view
    takes_access = view.possible_traits[0].conversation_access_key
    for path in (ENABLED, CONVERSATION_ACCESS) if takes_access else (ENABLED,):
        if dig(view.data, *path) is None:
            receipt.note(view, path)
            draft.set(path, True)
    if not is_allowed(view):
        _append(draft, ALLOW, PLUGIN_ID)
    folder = str(plugin_folder(view.locations))
    if not _is_discovered(view) and folder not in items(view.data, *_LOAD_PATHS):
        receipt.note(view, _LOAD_PATHS)
        _append(draft, _LOAD_PATHS, folder)


def remove_bridge(draft: Draft, receipt: Receipt) -> None:
    """Later mentions of the plugin go too, as some releases reject a config that names a missing one."""
    view = draft.view
    _remove(draft, _LOAD_PATHS, receipt.created_for(_LOAD_PATHS), str(plugin_folder(view.locations)))
    _remove(draft, _DENY, (), PLUGIN_ID)
    if not receipt.was_allowlisted:
        if items(view.data, *ALLOW) == [PLUGIN_ID]:
            raise Problem(
                t("`plugins.allow` lists only `botcmds`, and an empty list would allow every plugin."),
                t("Change that list first, then run `botcmds uninstall` again."),
            )
        _remove(draft, ALLOW, (), PLUGIN_ID)
    for path in (CONVERSATION_ACCESS, ENABLED):
        if created := receipt.created_for(path):
            _remove(draft, ENTRY if len(created) <= len(ENTRY) else path, created)


def _is_discovered(view: View) -> bool:
    """If so the config needs no path, and stays right where the state folder is mounted elsewhere."""
    locations = view.locations
    if view.config.env.get("OPENCLAW_STATE_DIR"):
        return True
    return locations.config.parent == locations.state == locations.home / ".openclaw"


def _append(draft: Draft, path: KeyPath, item: str) -> None:
    editor, inner = draft.home_of(path)
    editor.append_item(inner, item)


def _remove(draft: Draft, path: KeyPath, created: KeyPath, item: str | None = None) -> None:
    if not draft.holders(path):
        return
    editor, inner = draft.home_of(path)
    created_in_file = created[len(path) - len(inner) :] or None
    if item is None:
        editor.remove_value(inner, created=created_in_file)
    elif item in items(draft.view.data, *path):
        editor.remove_item(inner, item, created=created_in_file)
