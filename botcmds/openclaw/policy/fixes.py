"""Which config key mends a kind of loss, for one chat, agent and release."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.base.durations import parse_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.channels import channel_named, derive
from botcmds.openclaw.channels.keys import is_personal
from botcmds.openclaw.config.accounts import DEFAULT_AGENT, normal_id, roster
from botcmds.openclaw.config.edit import ABSENT, with_value
from botcmds.openclaw.config.load import KeyPath, dig, section
from botcmds.openclaw.memory.files import NAME, PROFILE_NAME, loaded_length, read_text
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.policy.maintenance import PRUNE_AFTER
from botcmds.openclaw.policy.plan import Rule, Target, ruled_channels, with_rules
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.view import View

Data = dict[str, Any]


class Fix(StrEnum):
    HISTORY = "history"
    MEMORY = "memory"
    FILES = "files"
    DMS = "dms"
    TOPICS = "topics"
    RESET = "reset"
    KEEP = "keep"


SEPARATE, SHARED, OFF, NEVER = "separate", "shared", "off", "never"
VALUES: Mapping[Fix, tuple[str, ...]] = {
    Fix.HISTORY: ("20", "50", "100", "200", OFF),
    Fix.MEMORY: ("20000", "30000", "50000", "100000", "200000"),
    Fix.FILES: ("on",),
    Fix.DMS: (SEPARATE, SHARED),
    Fix.TOPICS: (SEPARATE, SHARED),
    Fix.RESET: ("1d", "7d", "30d", NEVER),
    Fix.KEEP: ("90d", "365d", "3650d"),
}
"""Amounts go from the smallest to the largest."""

_MISSING_NOTICE = 300
"""More than the line that stands in for a missing file takes."""
_TOTAL_STEP = 10_000


@dataclass(frozen=True)
class Subject:
    """The chat that a fix is for."""

    view: View
    chat: Chat
    sender: Sender
    key: str
    agent: str
    type: ChatType


def with_fix(subject: Subject, fix: Fix, value: str, traits: ReleaseTraits, config: Data) -> Data:
    """`config` with the fix made. Raises Problem if no key that botcmds can write would help."""
    match fix:
        case Fix.HISTORY:
            return _history(subject, value, traits, config)
        case Fix.MEMORY:
            return _memory(subject, int(value), traits, config)
        case Fix.FILES:
            while _agent_value(subject, config, "contextInjection") in ("never", "continuation-skip"):
                config = with_value(config, _agent_path(subject, config, "contextInjection"), "always")
            return config
        case Fix.DMS:
            return _dms(subject, value == SEPARATE, traits, config)
        case Fix.TOPICS:
            return _topics(subject, value == SEPARATE, config)
        case Fix.RESET:
            channel = subject.chat.channel
            target: Target = (
                channel if channel in ruled_channels(section(config, "session")) else subject.type
            )
            rule = Rule(idle_minutes=None if value == NEVER else parse_minutes(value))
            return with_rules(traits, config, {target: rule}, spare_channels=True)
        case Fix.KEEP:
            return with_value(config, PRUNE_AFTER, value)


def _history(subject: Subject, value: str, traits: ReleaseTraits, config: Data) -> Data:
    if not (limit := history_limit(traits, config, subject.key, subject.chat.account)):
        raise Problem(t("No history limit applies to this chat, so there is none to change."))
    if value != OFF:
        return with_value(config, limit.path, int(value))
    # A 0 would lift the limit too, but would also stop OpenClaw quoting the chat's latest messages.
    while limit:
        config = with_value(config, limit.path, ABSENT)
        limit = history_limit(traits, config, subject.key, subject.chat.account)
    return config


def _agent_value(subject: Subject, config: Data, name: str) -> Any:
    own = dig(roster(config).get(subject.agent), name)
    return dig(config, "agents", "defaults", name) if own is None else own


def _agent_path(subject: Subject, config: Data, name: str) -> KeyPath:
    """An agent's own value hides the default."""
    if dig(roster(config).get(subject.agent), name) is None:
        return "agents", "defaults", name
    for agent in section(config, "agents", "entries"):
        if normal_id(agent, DEFAULT_AGENT) == subject.agent:
            return "agents", "entries", agent, name
    raise Problem(t("Change `{key}` by hand, in this agent's entry in `agents.list`.", key=name))


def _cap(subject: Subject, config: Data, name: str, default: int | None) -> float:
    value = _agent_value(subject, config, name)
    return float(value if type(value) in (int, float) and value > 0 else default or math.inf)


def _memory(subject: Subject, room: int, traits: ReleaseTraits, config: Data) -> Data:
    """Each file gets `room`, and the cap on all of them grows until the last one, MEMORY.md, has it too."""
    each = _cap(subject, config, "bootstrapMaxChars", traits.memory_file_cap)
    if room > each:
        each, config = room, with_value(config, _agent_path(subject, config, "bootstrapMaxChars"), room)
    workspace, needed = subject.view.workspace(subject.agent), float(room)
    for name in traits.files_before_memory:
        own = traits.user_file_cap if name == PROFILE_NAME else None
        needed += min(loaded_length(read_text(workspace / name)) or _MISSING_NOTICE, each, own or each)
    needed += max(0, min(loaded_length(read_text(workspace / NAME)), each) - room)
    if needed > _cap(subject, config, "bootstrapTotalMaxChars", traits.memory_total_cap):
        total = math.ceil(needed / _TOTAL_STEP) * _TOTAL_STEP
        config = with_value(config, _agent_path(subject, config, "bootstrapTotalMaxChars"), total)
    return config


def _dms(subject: Subject, separate: bool, traits: ReleaseTraits, config: Data) -> Data:
    if subject.chat.is_group:
        raise Problem(t("That is about private chats. Send it in yours."))

    def is_done(data: Data) -> bool:
        return is_personal(derive(traits, data, subject.chat, subject.sender).keys[0]) == separate

    if is_done(config):
        return config
    config = with_value(config, ("session", "dmScope"), "per-channel-peer" if separate else "main")
    if not is_done(config):
        raise Problem(t("`session.dmScope` would not help: this chat's binding or account decides it."))
    return config


def _topics(subject: Subject, separate: bool, config: Data) -> Data:
    channel = channel_named(subject.chat.channel)
    if not (setting := channel.topic_setting(config, subject.chat, separate=separate)):
        raise Problem(t("That can be chosen only in a Feishu group. Send it there."))
    return config if channel.splits_topics(config, subject.chat) == separate else with_value(config, *setting)
