"""Who can talk to the assistant: which DMs are one owner's, and who else is given MEMORY.md."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from botcmds.base.chat import Chat, Sender
from botcmds.base.reply import Problem
from botcmds.core.access import owners
from botcmds.core.settings import Settings
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.admission import admits, dm_people
from botcmds.openclaw.config.accounts import (
    account_config,
    accounts_of,
    configured_channels,
)
from botcmds.openclaw.view import View

ANYONE, GROUPS = "*", "groups"
_NO_SUCH_ID = "0"


class Reader(NamedTuple):
    channel: str
    who: str
    """A person's id, ANYONE or GROUPS."""

    def __str__(self) -> str:
        return f"{self.channel}:{self.who}"


def is_same_person(settings: Settings, view: View, one: Chat, other: Chat) -> bool:
    """Of two DMs. Across channels there is only one sign: each is the only owner on its own."""
    if one.channel == other.channel:
        return one.id.lower() == other.id.lower()
    return all(owners(settings, view, dm.channel, dm.account) == [dm.id.lower()] for dm in (one, other))


def accounts(view: View, channel: str) -> list[str]:
    return list(
        dict.fromkeys([channel_named(channel).default_account(view.data), *accounts_of(view.data, channel)])
    )


def owner_dms(settings: Settings, view: View) -> list[Chat]:
    return [
        Chat(channel, person, False, account=account)
        for channel in configured_channels(view.data)
        for account in accounts(view, channel)
        for person in owners(settings, view, channel, account)
    ]


def other_readers(settings: Settings, view: View, agent: str, owner: Chat) -> list[Reader]:
    """Everyone but this owner whose turns are given the agent's MEMORY.md."""
    readers = []
    for chat in open_chats(view):
        if (chat.is_group or not is_same_person(settings, view, owner, chat)) and _reaches(view, chat, agent):
            readers.append(Reader(chat.channel, GROUPS if chat.is_group else chat.id))
    return sorted(set(readers))


def open_chats(view: View) -> Iterator[Chat]:
    in_groups = any(traits.memory_in_groups for traits in view.possible_traits)
    for channel in configured_channels(view.data):
        for account in accounts(view, channel):
            settings = account_config(view.data, channel, account)
            if settings.get("enabled") is False:
                continue
            people = dm_people(view, channel, account)
            if settings.get("dmPolicy") == "open":
                people.add(ANYONE)
            for person in people:
                dm = Chat(channel, person, False, account=account)
                if settings.get("dmPolicy") != "disabled" and admits(view, dm, Sender(person)) is not False:
                    yield dm
            if in_groups and settings.get("groupPolicy") != "disabled":
                # Where some groups are named, one of them is open. Otherwise an unnamed one may be.
                group = Chat(channel, _NO_SUCH_ID, True, account=account, guild=_NO_SUCH_ID)
                named = [
                    name for key in ("groups", "guilds", "groupAllowFrom") for name in settings.get(key) or ()
                ]
                yield from (replace(group, id=str(name), guild=str(name)) for name in named)
                if any(admits(view, group, Sender(each)) is not False for each in {_NO_SUCH_ID, *people}):
                    yield group


def _reaches(view: View, chat: Chat, agent: str) -> bool:
    with suppress(Problem):  # OpenClaw answers nobody in a chat that it cannot route.
        theirs = view.derive(view.traits, chat, Sender(chat.id)).agent
        return os.path.realpath(view.workspace(theirs)) == os.path.realpath(view.workspace(agent))
    return False
