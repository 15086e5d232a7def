"""Whom OpenClaw counts as owners, and whom it lets give commands."""

import re
from collections.abc import Iterable

from botcmds.openclaw.accounts import resolve_account
from botcmds.openclaw.admission import account_rules
from botcmds.openclaw.config import dig, items, section
from botcmds.openclaw.view import View

# These lists take fewer spellings of an id than a channel's own allowlists do.
_ID_PREFIXES = {"telegram": r"^(?:telegram|tg):", "discord": r"^(?:discord|user|pk):"}
_CHANNEL_ALIASES = {"lark": "feishu"}


def openclaw_owners(view: View, channel: str, account: str) -> list[str]:
    """The ids of OpenClaw's own owners on a channel. A wildcard or a pairing makes nobody one."""
    return named_owners(view, channel) or allowlist_owners(view, channel, account)


def named_owners(view: View, channel: str) -> list[str]:
    """Those whom `commands.ownerAllowFrom` names on a channel."""
    entries = []
    for entry in items(view.data, "commands", "ownerAllowFrom"):
        prefix, _, rest = str(entry).strip().lower().partition(":")
        if not rest or _CHANNEL_ALIASES.get(prefix, prefix) != channel:
            entries.append(entry)
        elif view.rules.typed_owner_ids or not rest.startswith("user:"):
            entries.append(rest)
    return _people(_ids(entries, channel))


def allowlist_owners(view: View, channel: str, account: str) -> list[str]:
    """Those whom an older release takes for owners while none is named on their channel."""
    if not view.rules.allowlist_makes_owners:
        return []
    rules = account_rules(view, channel, resolve_account(view.data, channel, account))
    ids = _ids(
        items(rules, "allowFrom") if "allowFrom" in rules else items(rules, "dm", "allowFrom"), channel
    )
    return [] if "*" in ids else _people(ids)


def may_give_commands(view: View, channel: str, person: str) -> bool:
    """Whether `commands.allowFrom` lets this person through. It binds owners too."""
    lists = section(view.data, "commands", "allowFrom")
    key = next((key for key in (channel, "*") if isinstance(dig(lists, key), list)), None)
    return key is None or bool({"*", person.lower()} & set(_ids(lists[key], channel)))


def _ids(entries: Iterable[object], channel: str) -> list[str]:
    ids = [re.sub(_ID_PREFIXES.get(channel, "^"), "", str(entry).strip().lower()) for entry in entries]
    return [re.sub(r"^<@!?(\d+)>$", r"\1", each) for each in ids] if channel == "discord" else ids


def _people(ids: list[str]) -> list[str]:
    # What still has a prefix is someone on another channel, or a group of people.
    return [
        each for each in dict.fromkeys(ids) if each not in ("", "*") and not re.match(r"[a-z][\w-]*:", each)
    ]
