"""Advice that is a config value: one line and, for the owner, the button that previews the change.

Each function gives None where no value would help this chat, so that the caller can advise something else.
"""

from dataclasses import dataclass

from botcmds.base.durations import DAY_MINUTES, format_minutes, parse_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.openclaw.config.edit import differences
from botcmds.openclaw.memory.files import NAME, PROFILE_NAME
from botcmds.openclaw.policy.fixes import NEVER, OFF, SEPARATE, SHARED, VALUES, Fix, Subject, with_fix
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.policy.maintenance import prune_minutes
from botcmds.openclaw.policy.resolve import ResetMode

COMMAND = "session policy fix"


@dataclass(frozen=True)
class Advice:
    line: Text
    """The one thing to do. For anyone but the owner it says whom to ask."""
    buttons: tuple[Button, ...]
    """Empty for anyone but the owner."""
    command: str
    keys: tuple[str, ...]
    """The config keys that it would change."""


def subject_of(call: Call) -> Subject:
    conversation = call.conversation
    return Subject(
        call.view, call.chat, call.request.sender, conversation.key, conversation.agent, conversation.type
    )


def raise_history_limit(call: Call, turns: int = 0) -> Advice | None:
    """`turns` is how many should be sent. The advice is at least twice the present limit."""
    limit = history_limit(call.view.traits, call.view.data, call.conversation.key, call.chat.account)
    if limit is None:
        return None
    wanted = max(turns, 2 * limit.turns)
    value = next(value for value in VALUES[Fix.HISTORY] if value == OFF or int(value) >= wanted)
    if value == OFF:
        return _advise(call, Fix.HISTORY, value, t("remove the history limit"), t("Remove the limit"))
    action = t("raise the history limit to {count} turns", count=value)
    return _advise(call, Fix.HISTORY, value, action, t("Raise the limit"))


def make_room(call: Call, length: int, name: str = NAME) -> Advice | None:
    """So that the workspace file `name`, of that `loaded_length`, arrives whole, whichever cap cuts it."""
    value = next((value for value in VALUES[Fix.MEMORY] if int(value) >= length), None)
    if value is None or (name == PROFILE_NAME and length > (call.view.traits.user_file_cap or length)):
        return None
    return _advise(call, Fix.MEMORY, value, t("make room for all of `{file}`", file=name), t("Make room"))


def load_files(call: Call) -> Advice | None:
    """For `contextInjection`, where it keeps the workspace files out."""
    action = t("have the assistant's files loaded for every message")
    return _advise(call, Fix.FILES, "on", action, t("Load the files"))


def separate_dms(call: Call) -> Advice | None:
    action = t("give each person's private chat its own conversation")
    return _advise(call, Fix.DMS, SEPARATE, action, t("Separate private chats"))


def share_dms(call: Call) -> Advice | None:
    action = t("make all private chats one conversation")
    return _advise(call, Fix.DMS, SHARED, action, t("Join private chats"))


def separate_topics(call: Call) -> Advice | None:
    return _advise(
        call, Fix.TOPICS, SEPARATE, t("give each topic its own conversation"), t("Separate topics")
    )


def share_topics(call: Call) -> Advice | None:
    action = t("make the group and its topics one conversation")
    return _advise(call, Fix.TOPICS, SHARED, action, t("Join topics"))


def reset_later(call: Call, idle_minutes: int = 0) -> Advice | None:
    """A rule under which this chat outlasts that silence, and a longer one than it does now."""
    validated = call.view.validated()
    if not validated.is_usable:
        return None
    policy, _ = validated.rule_for(call.chat.channel, call.conversation.type)
    present = DAY_MINUTES if policy.mode == ResetMode.DAILY else policy.idle_limit
    if present is None:
        return None
    value = _longer(Fix.RESET, max(idle_minutes, present)) or NEVER
    if value == NEVER:
        return _advise(call, Fix.RESET, value, t("turn off timed resets"), t("Stop resetting"))
    action = t("have it reset only after {span} of silence", span=format_minutes(parse_minutes(value)))
    return _advise(call, Fix.RESET, value, action, t("Reset less often"))


def keep_longer(call: Call, idle_minutes: int = 0) -> Advice | None:
    """So that maintenance spares a conversation that is silent for that long, and for longer than now."""
    if not (value := _longer(Fix.KEEP, max(idle_minutes, prune_minutes(call.view.data)))):
        return None
    action = t("keep silent conversations for {span}", span=format_minutes(parse_minutes(value)))
    return _advise(call, Fix.KEEP, value, action, t("Keep them longer"))


def _longer(fix: Fix, minutes: int) -> str | None:
    return next((value for value in VALUES[fix] if value != NEVER and parse_minutes(value) > minutes), None)


def _advise(call: Call, fix: Fix, value: str, action: Text, label: Text) -> Advice | None:
    before = call.view.validated().data
    try:
        after = with_fix(subject_of(call), fix, value, call.view.traits, before)
    except Problem:
        return None
    keys = tuple(".".join(path) for change in differences(before, after) for path in change.leaves)
    if not keys:
        return None
    command = f"/{COMMAND} {fix} {value}"
    if not call.is_owner:
        line = t("Ask the assistant's owner to {action}: `{command}`", action=action, command=command)
        return Advice(line, (), command, keys)
    line = t("You can {action}: `{command}`", action=action, command=command)
    return Advice(line, (Button(label, command),), command, keys)
