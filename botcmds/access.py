"""Who may do what. A failed look-up is a refusal."""

import re

from botcmds.chat import Request, Role, Sender, Way
from botcmds.i18n import t
from botcmds.openclaw.accounts import resolve_account
from botcmds.openclaw.admission import admits, bare_id, dm_people, names
from botcmds.openclaw.config import items
from botcmds.openclaw.view import View
from botcmds.reply import Problem
from botcmds.settings import Settings
from botcmds.text import Text


def owners(settings: Settings, view: View | None, channel: str, account: str) -> list[str]:
    """The ids of those named or, if nobody is, of the one person who may DM the assistant."""
    named = [*settings.owners, *(items(view.data, "commands", "ownerAllowFrom") if view else [])]
    if not named and view:
        people = dm_people(view, channel, resolve_account(view.data, channel, account))
        named = [*people] if len(people) == 1 else []
    ids = (bare_id(entry, channel) for entry in named)
    # What still starts with a channel's name is someone on another channel.
    return [
        person for person in dict.fromkeys(ids) if person != "*" and not re.match(r"[a-z][\w-]*:", person)
    ]


def is_owner(settings: Settings, view: View | None, request: Request) -> bool:
    if request.role is not None:
        return request.role is Role.OWNER
    chat = request.chat
    return names(owners(settings, view, chat.channel, chat.account), chat.channel, request.sender)


def is_admitted(view: View, request: Request) -> bool:
    if request.role is not None:
        return True
    answer = admits(view, request.chat, request.sender)
    # What the config cannot settle, the gateway has settled by passing the message on.
    return request.chat.way is Way.BRIDGE if answer is None else answer


def owner_line(channel: str, person: str) -> str:
    """What makes someone the owner, in OpenClaw's config."""
    return f'commands: {{ ownerAllowFrom: ["{channel}:{person}"] }}'


def how_to_link(sender: Sender) -> Text:
    line = f'{sender.id} = "<your open_id with the assistant>"'
    return t("The owner can add this under `[feishu.links]` in botcmds' settings: `{line}`", line=line)


def refusal(request: Request, needed: Role) -> Problem:
    chat, sender = request.chat, request.sender
    if needed is Role.MEMBER:
        lines = [t("You are not allowed to use this assistant here. Your id is `{id}`.", id=sender.id)]
    elif needed is Role.ADMIN and chat.is_group:
        lines = [t("Only an admin of this group, or the owner, can do that.")]
    else:
        line = owner_line(chat.channel, sender.id)
        lines = [
            t("Only the owner can do that.")
            if needed is Role.OWNER
            else t("Only the owner can do that here, because all DMs share one conversation."),
            t("If that is you, add this to OpenClaw's config: `{line}`", line=line),
        ]
    if sender.unlinked:
        lines[1:] = [how_to_link(sender)]
    return Problem(*lines, finding=f"needs-{needed.name.lower()}")
