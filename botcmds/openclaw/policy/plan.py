"""What a config must hold for its chats to get the rule that was asked for. Pure."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from botcmds.base.chat import ChatType
from botcmds.base.durations import DAY_MINUTES
from botcmds.openclaw.channels import CHANNEL_NICKNAMES
from botcmds.openclaw.config.load import section
from botcmds.openclaw.config.validation import NEVER_MINUTES, validate
from botcmds.openclaw.policy.resolve import (
    DEFAULT_HOUR,
    Policy,
    ResetMode,
    layers_for,
    resolve_policy,
    type_keys,
)
from botcmds.openclaw.releases import ReleaseTraits

ALL = "all"
OTHER_CHANNELS = ""
"""Stands for every channel that has no block of its own."""

Target = ChatType | str
"""A type of chat, a channel's name, or ALL."""


@dataclass(frozen=True)
class Rule:
    """What a policy does, however it is spelled. With neither value it never resets."""

    hour: int | None = None
    idle_minutes: int | None = None

    @property
    def policy(self) -> Policy:
        if self.hour is None:
            return Policy(
                ResetMode.IDLE if self.idle_minutes else ResetMode.NONE, DEFAULT_HOUR, self.idle_minutes
            )
        return Policy(ResetMode.DAILY, self.hour, self.idle_minutes)


PRESETS: dict[str, dict[Target, Rule]] = {
    "personal": {
        ALL: Rule(idle_minutes=7 * DAY_MINUTES),
        ChatType.DIRECT: Rule(idle_minutes=7 * DAY_MINUTES),
        ChatType.THREAD: Rule(idle_minutes=DAY_MINUTES),
        ChatType.GROUP: Rule(idle_minutes=120),
    },
    "heavy": {ChatType.DIRECT: Rule(idle_minutes=30 * DAY_MINUTES)},
    "support": {ALL: Rule(hour=4)},
}


def rule_of(traits: ReleaseTraits, session: dict[str, Any], channel: str, chat_type: ChatType) -> Rule | None:
    """None if it comes from a block that the release rejects."""
    for block in layers_for(traits, session, channel, chat_type).in_effect:
        if any(finding.fatal for finding in validate(traits, {"session": {"reset": block.fields}})):
            return None
    policy = resolve_policy(traits, session, channel, chat_type)
    idle = policy.idle_limit if (policy.idle_limit or 0) < NEVER_MINUTES else None
    return Rule(policy.at_hour if policy.mode == ResetMode.DAILY else None, idle)


def ruled_channels(session: dict[str, Any]) -> list[str]:
    """Those with a block of their own. A name that matches no channel shadows nothing."""
    names = section(session, "resetByChannel")
    return [name for name in names if name and name == name.strip().lower() and name not in CHANNEL_NICKNAMES]


def with_rules(
    traits: ReleaseTraits,
    config: dict[str, Any],
    asked: Mapping[Target, Rule],
    *,
    spare_channels: bool = False,
) -> dict[str, Any]:
    """Other chats keep their rule. A channel's block that would override a type's goes, unless spared."""
    session = deepcopy(section(config, "session"))
    for target, rule in asked.items():
        if isinstance(target, ChatType):
            for channel in [] if spare_channels else ruled_channels(session):
                if rule_of(traits, session, channel, target) != rule:
                    del session["resetByChannel"][channel]
            _set_type(traits, session, target, rule)
        elif target == ALL:
            _write(traits, _block(session, "reset"), rule)
            session.pop("idleMinutes", None)
            for name in session.keys() & {"resetByType", "resetByChannel"}:
                session[name] = {}
        else:
            _write(traits, _block(session, "resetByChannel", target), rule)
    if ALL in asked:
        _keep_dm_spelling(traits, section(config, "session", "resetByType"), section(session, "resetByType"))
    return {**config, "session": session}


def _set_type(traits: ReleaseTraits, session: dict[str, Any], target: ChatType, rule: Rule) -> None:
    before = {kind: rule_of(traits, session, OTHER_CHANNELS, kind) for kind in ChatType}
    _write(traits, _type_block(traits, session, target), rule)
    if rule_of(traits, session, OTHER_CHANNELS, target) != rule:
        # A block cannot switch off an inherited idle limit, so that moves to the types that keep it.
        session.pop("idleMinutes", None)
        general = section(session, "reset")
        general.pop("idleMinutes", None)
        if general.get("mode") == "idle":
            del session["reset"]
    for kind, kept in before.items():
        if kind is not target and kept and rule_of(traits, session, OTHER_CHANNELS, kind) != kept:
            _write(traits, _type_block(traits, session, kind), kept)


def _block(parent: dict[str, Any], *path: str) -> dict[str, Any]:
    for key in path:
        if not isinstance(parent.get(key), dict):
            parent[key] = {}
        parent = parent[key]
    return parent


def _type_block(traits: ReleaseTraits, session: dict[str, Any], chat_type: ChatType) -> dict[str, Any]:
    by_type, spellings = _block(session, "resetByType"), type_keys(traits, chat_type)
    if chat_type is ChatType.DIRECT and "direct" not in spellings:
        by_type.pop("direct", None)
    return _block(by_type, next((key for key in spellings if key in by_type), spellings[0]))


def _keep_dm_spelling(traits: ReleaseTraits, before: dict[str, Any], after: dict[str, Any]) -> None:
    """So that a block which was cleared and written anew is edited where it stands."""
    if "dm" in before and "direct" not in before and "direct" in after and "dm" in traits.direct_keys:
        after["dm"] = after.pop("direct")


def _write(traits: ReleaseTraits, block: dict[str, Any], rule: Rule) -> None:
    fields: dict[str, Any] = {"mode": rule.policy.mode.value}
    if rule.hour is not None:
        fields["atHour"] = rule.hour
    elif type(block.get("atHour")) is int and 0 <= block["atHour"] <= 23:
        fields["atHour"] = block["atHour"]
    if rule.idle_minutes:
        fields["idleMinutes"] = rule.idle_minutes
    if fields["mode"] not in traits.modes:
        fields |= {"mode": "idle", "idleMinutes": NEVER_MINUTES}
    block.clear()
    block.update(fields)


def with_queue(
    traits: ReleaseTraits, config: dict[str, Any], mode: str, wait_ms: int | None, channels: Iterable[str]
) -> dict[str, Any]:
    """`channels` are those in use, for the releases that take a wait only by channel."""
    queue = deepcopy(section(config, "messages", "queue"))
    queue["mode"] = mode
    modes = section(queue, "byChannel")
    for channel in [name for name in modes if modes[name] != mode or name in ("feishu", "lark")]:
        del modes[channel]
    if wait_ms is not None:
        overridden = list(section(queue, "debounceMsByChannel"))
        if traits.queue_debounce_key:
            queue["debounceMs"] = wait_ms
        for channel in overridden if traits.queue_debounce_key else [*overridden, *channels]:
            _block(queue, "debounceMsByChannel")[channel] = wait_ms
    return {**config, "messages": {**section(config, "messages"), "queue": queue}}
