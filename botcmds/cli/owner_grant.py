"""Adding to OpenClaw's own `commands.ownerAllowFrom`, and taking out exactly that again."""

import json
from pathlib import Path

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.channels import CHANNELS
from botcmds.openclaw.channels.owners import openclaw_owners
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, accounts_of, configured_channels
from botcmds.openclaw.config.edit import Draft, Edit, plan_edit, write_edit
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.view import View

OWNER_KEY = ("commands", "ownerAllowFrom")
_RECEIPT = "granted.json"


def owner_entries(view: View) -> list[str]:
    """Each owner whom OpenClaw has, as `channel:id`."""
    entries = (
        f"{channel}:{person}"
        for channel in configured_channels(view.data) or CHANNELS
        for account in (DEFAULT_ACCOUNT, *accounts_of(view.data, channel))
        for person in openclaw_owners(view, channel, account)
    )
    return list(dict.fromkeys(entries))


def plan_grant(view: View, entries: list[str]) -> Edit | None:
    """None if an owner would cease to be one, as those on an older release's allowlists would."""

    def append(draft: Draft) -> None:
        editor, inner = draft.home_of(OWNER_KEY)
        for entry in entries:
            editor.append_item(inner, entry)

    edit = plan_edit(view, append)
    return edit if set(owner_entries(view)) <= set(owner_entries(edit.after)) else None


def grant(edit: Edit, entries: list[str], home: Path) -> None:
    earlier, created = _read_receipt(home)
    if not earlier:
        paths = (OWNER_KEY[:1], OWNER_KEY)
        created = next((path for path in paths if dig(edit.before.data, *path) is None), ())
    write_edit(edit, home)
    write_private(home / _RECEIPT, json.dumps({"entries": earlier + entries, "created": created}).encode())


def revoke(view: View, home: Path) -> list[str]:
    """Returns the entries that it took out."""
    granted, created = _read_receipt(home)
    entries = [entry for entry in dict.fromkeys(granted) if entry in items(view.data, *OWNER_KEY)]

    def remove(draft: Draft) -> None:
        editor, inner = draft.home_of(OWNER_KEY)
        for entry in entries:
            editor.remove_item(inner, entry, created=created[len(OWNER_KEY) - len(inner) :] or None)

    if entries:
        write_edit(plan_edit(view, remove), home)
    (home / _RECEIPT).unlink(missing_ok=True)
    return entries


def _read_receipt(home: Path) -> tuple[list[str], tuple[str, ...]]:
    try:
        receipt = json.loads((home / _RECEIPT).read_bytes())
        return list(receipt["entries"]), tuple(receipt["created"])
    except FileNotFoundError:
        return [], ()
    except (ValueError, KeyError, TypeError) as error:
        raise Problem(t("I cannot read `{path}`: {reason}", path=home / _RECEIPT, reason=error)) from None
