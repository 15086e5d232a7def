"""What `setup` asks about the owner."""

import re
from collections.abc import Sequence

import click

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.spelling import fold, nearest
from botcmds.base.text import code
from botcmds.cli.owner_grant import OWNER_KEY, grant, owner_entries, plan_grant
from botcmds.cli.terminal import say_lines, show
from botcmds.core.context import Context
from botcmds.openclaw.channels import CHANNEL_NICKNAMES, CHANNELS, EXAMPLE_CHANNEL, channel_named
from botcmds.openclaw.channels.admission import dm_people
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, accounts_of, configured_channels
from botcmds.openclaw.config.load import items
from botcmds.openclaw.view import View

_YES = ("y", "yes", "是", "好", "要")


def read_owner(typed: str, view: View) -> str:
    """As `channel:id`. The channel may be left out where OpenClaw has only one."""
    in_use = list(configured_channels(view.data))
    channel, colon, person = fold(typed).partition(":")
    if not colon:
        channel, person = in_use[0] if len(in_use) == 1 else "", channel
    channel = CHANNEL_NICKNAMES.get(channel.strip(), channel.strip())
    person = channel_named(channel).bare_id(person.strip())
    # A user name can change hands, and a negative number is a group.
    if not re.fullmatch(r"[a-z][\w-]*", channel) or not re.fullmatch(r"[^\s*@,-][^\s*,]*", person):
        example = f"{next(iter(in_use), EXAMPLE_CHANNEL)}:123456789"
        raise Problem(
            t("Write the owner as a channel and a person's id, such as `{example}`.", example=example)
        )
    if channel not in (known := [*in_use, *CHANNELS]):
        guess = nearest(channel, known)
        hint = [t("Did you mean `{guess}`?", guess=guess)] if guess else []
        raise Problem(t("OpenClaw has no channel `{name}` here.", name=channel), *hint)
    return f"{channel}:{person}"


def ask_owner(view: View) -> list[str]:
    say_lines(
        t("Who is the owner? Only they can change the rules and write to MEMORY.md."),
        t("To find your id, send the assistant `/whoami`."),
    )
    if admitted := _admitted(view):
        say_lines(t("These people may talk to it now: {people}", people=code(", ".join(admitted))))
    # Nobody is made an owner by a bare Enter.
    while typed := click.prompt(str(t("Owner, or Enter to skip")), default="", show_default=False).strip():
        try:
            return [read_owner(typed, view)]
        except Problem as problem:
            show(problem.reply(trusted=True))
    return []


async def offer_to_openclaw(
    context: Context, owners: Sequence[str], answer: bool | None, *, may_ask: bool
) -> None:
    view = await context.openclaw.view()
    known = {*owner_entries(view), *map(str, items(view.data, *OWNER_KEY))}
    if answer is False or not (entries := [each for each in owners if each not in known]):
        return
    who = code(", ".join(entries))
    if (edit := plan_grant(view, entries)) is None:
        say_lines(
            t(
                "I leave `commands.ownerAllowFrom` alone: naming {who} there would end other owners' rights.",
                who=who,
            )
        )
        return
    offer = [
        t("OpenClaw has its own list of owners, `commands.ownerAllowFrom`, and {who} is not on it.", who=who),
        t(
            "Its owners can restart and update it, use its owner-only tools and, where that is switched on, "
            "change its config from a chat. It also trusts what they ask it to remember."
        ),
    ]
    if not items(view.data, *OWNER_KEY):
        offer.append(t("Once the list names someone, other people lose most of OpenClaw's own commands."))
    show(Reply(offer))
    if answer is None and may_ask:
        answer = fold(click.prompt(str(t("Add them? (y/n)")), default="n")) in _YES
    if answer:
        # The config may have changed while the question waited.
        if edit := plan_grant(await context.openclaw.view(), entries):
            grant(edit, entries, context.settings.home)
            say_lines(t("I added {who} to `commands.ownerAllowFrom`.", who=who))
    else:
        say_lines(t("I left it as it is. To add them later: `botcmds setup --openclaw-owner`"))


def _admitted(view: View) -> list[str]:
    people = {
        f"{channel}:{person}"
        for channel in configured_channels(view.data)
        for account in (DEFAULT_ACCOUNT, *accounts_of(view.data, channel))
        for person in dm_people(view, channel, account) - {"", "*"}
    }
    return sorted(people)
