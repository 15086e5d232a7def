"""Who may do what. A failed look-up is a refusal."""

import re

from botcmds.base.chat import Chat, Request, Role, Sender, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.settings import Settings
from botcmds.openclaw.channels import CHANNELS, channel_named
from botcmds.openclaw.channels.admission import admits, names
from botcmds.openclaw.channels.owners import allowlist_owners, may_give_commands, openclaw_owners
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, accounts_of
from botcmds.openclaw.config.load import section
from botcmds.openclaw.view import View


def owners(settings: Settings, view: View | None, channel: str, account: str) -> list[str]:
    """The ids of those whom OpenClaw counts as owners, and of those in the `owners` setting."""
    own = list(map(channel_named(channel).bare_id, settings.owners))
    # What still starts with a channel's name is someone on another channel.
    own = [person for person in own if person not in ("", "*") and not re.match(r"[a-z][\w-]*:", person)]
    return list(dict.fromkeys([*own, *(openclaw_owners(view, channel, account) if view else [])]))


def is_owner(settings: Settings, view: View | None, request: Request) -> bool:
    if request.role is not None:
        return request.role is Role.OWNER
    return names_owner(settings, view, request.chat, request.sender)


def names_owner(settings: Settings, view: View | None, chat: Chat, sender: Sender) -> bool:
    # OpenClaw knows an owner by one id. Only the setting may use a person's other ids.
    return names(settings.owners, chat.channel, sender) or (
        view is not None and sender.id.lower() in openclaw_owners(view, chat.channel, chat.account)
    )


def is_named_admin(settings: Settings, request: Request) -> bool:
    """The `admins` setting names a group, and covers its threads."""
    chat = request.chat
    return names(settings.admins.get(f"{chat.channel}:{chat.id}".lower(), ()), chat.channel, request.sender)


def require_admission(settings: Settings, view: View, request: Request) -> None:
    if request.role is not None:
        return
    chat, sender = request.chat, request.sender
    answer = admits(view, chat, sender)
    if answer is None:
        # What the config cannot settle, the gateway has settled by passing the message on.
        # A companion on a channel whose rules are unknown has no such word, and answers only owners.
        answer = chat.way is Way.BRIDGE or (
            chat.channel not in CHANNELS and is_owner(settings, view, request)
        )
    if not answer:
        raise refusal(view, request, Role.MEMBER)
    if not (may_give_commands(view, chat.channel, sender.id) or names(settings.owners, chat.channel, sender)):
        raise Problem(
            t("You are not allowed to give this assistant commands."),
            how_to_link(chat.channel, sender)
            if sender.unlinked
            else t(
                "The owner can add your id, `{id}`, to `commands.allowFrom` in OpenClaw's config.",
                id=sender.id,
            ),
            finding="needs-member",
        )


def owner_line(channel: str, person: str) -> str:
    """What names the first owner, in a config that has no `commands` yet."""
    return f'commands: {{ ownerAllowFrom: ["{channel}:{person}"] }}'


def how_to_add_owner(view: View, channel: str, person: str) -> Text:
    """The one step that makes someone an owner, and leaves every other owner and setting in place."""
    entry, commands = f'"{channel}:{person}"', section(view.data, "commands")
    accounts = [DEFAULT_ACCOUNT, *accounts_of(view.data, channel)]
    if any(allowlist_owners(view, channel, name) for name in accounts):
        # Naming one owner to OpenClaw would end the rights of those on its allowlists.
        return t("Add `{entry}` to the `owners` list in botcmds' settings.", entry=entry)
    if "ownerAllowFrom" in commands:
        return t(
            "Add `{entry}` to the `commands.ownerAllowFrom` list in OpenClaw's config. Keep what is there.",
            entry=entry,
        )
    if "commands" in view.data:
        return t(
            "Add this inside `commands` in OpenClaw's config: `{line}`", line=f"ownerAllowFrom: [{entry}],"
        )
    return t("Add this to OpenClaw's config: `{line}`", line=owner_line(channel, person))


def how_to_link(channel: str, sender: Sender) -> Text:
    line = f'{sender.id} = "<your {channel_named(channel).id_name} with the assistant>"'
    return t(
        "The owner can add this under `[{channel}.links]` in botcmds' settings: `{line}`",
        channel=channel,
        line=line,
    )


def refusal(view: View, request: Request, needed: Role) -> Problem:
    chat, sender = request.chat, request.sender
    if needed is Role.MEMBER:
        lines = [t("You are not allowed to use this assistant here. Your id is `{id}`.", id=sender.id)]
    elif needed is Role.ADMIN and chat.is_group:
        lines = [t("Only an admin of this group, or the owner, can do that.")]
        if chat.channel not in CHANNELS:
            line = f'"{chat.channel}:{chat.id}" = ["{sender.id}"]'
            lines.append(
                t(
                    "To make you one, the owner adds this under `[admins]` in botcmds' settings: `{line}`",
                    line=line,
                )
            )
    else:
        lines = [
            t("Only the owner can do that.")
            if needed is Role.OWNER
            else t("Only the owner can do that here, because all DMs share one conversation."),
            t("Is this your assistant? {step}", step=how_to_add_owner(view, chat.channel, sender.id)),
        ]
    if sender.unlinked:
        lines[1:] = [how_to_link(chat.channel, sender)]
    return Problem(*lines, finding=f"needs-{needed.name.lower()}")
