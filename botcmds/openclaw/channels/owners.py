"""Whom OpenClaw counts as owners, and whom it lets give commands."""

import re
from collections.abc import Iterable

from botcmds.openclaw.channels import CHANNEL_ALIASES, channel_named, resolve_account
from botcmds.openclaw.channels.admission import dm_allowlist
from botcmds.openclaw.config.accounts import configured_channels
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.view import View


def openclaw_owners(view: View, channel: str, account: str) -> list[str]:
    """The ids of OpenClaw's own owners on a channel. A wildcard or a pairing makes nobody one."""
    return _people(_named(view, channel)) or allowlist_owners(view, channel, account)


def allowlist_owners(view: View, channel: str, account: str) -> list[str]:
    """Those whom an older release takes for owners while none is named on their channel."""
    # Even an entry that matches nobody ends this.
    if not view.traits.allowlist_makes_owners or set(_named(view, channel)) - {"", "*"}:
        return []
    rules = channel_named(channel).account_rules(view, resolve_account(view.data, channel, account))
    ids = _ids(dm_allowlist(rules), channel)
    return [] if "*" in ids else _people(ids)


def may_give_commands(view: View, channel: str, person: str) -> bool:
    """Whether `commands.allowFrom` lets this person through. It binds owners too."""
    lists = section(view.data, "commands", "allowFrom")
    key = next((key for key in (channel, "*") if isinstance(dig(lists, key), list)), None)
    return key is None or bool({"*", person.lower()} & set(_ids(lists[key], channel)))


def _named(view: View, channel: str) -> list[str]:
    """The entries of `commands.ownerAllowFrom`, less those for the other channels that OpenClaw runs."""
    running = [
        name
        for name in configured_channels(view.data)
        if dig(view.data, "channels", name, "enabled") is not False
    ]
    entries = []
    for entry in items(view.data, "commands", "ownerAllowFrom"):
        prefix, _, rest = str(entry).strip().lower().partition(":")
        prefix = CHANNEL_ALIASES.get(prefix, prefix)
        if not rest or prefix not in (channel, *running):
            entries.append(entry)
        elif prefix == channel and (view.traits.typed_owner_ids or not rest.startswith("user:")):
            entries.append(rest)
    return _ids(entries, channel)


def _ids(entries: Iterable[object], channel: str) -> list[str]:
    return list(map(channel_named(channel).listed_id, entries))


def _people(ids: list[str]) -> list[str]:
    # What still has a prefix is someone on another channel, or a group of people.
    return [
        each for each in dict.fromkeys(ids) if each not in ("", "*") and not re.match(r"[a-z][\w-]*:", each)
    ]
