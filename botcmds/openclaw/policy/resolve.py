"""Which reset rule applies to a chat. Pure."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from botcmds.base.chat import ChatType
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.releases import ReleaseTraits

DEFAULT_HOUR = 4
LEGACY_KEY = "session.idleMinutes"


class ResetMode(StrEnum):
    DAILY = "daily"
    IDLE = "idle"
    NONE = "none"


@dataclass(frozen=True)
class ResetBlock:
    """One reset block of the config."""

    key: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Policy:
    """The values in effect, each with the block that it comes from. None is the built-in default."""

    mode: ResetMode
    at_hour: int
    idle_minutes: int | None
    """As OpenClaw carries it: it may be 0, or idle beside mode `none`."""
    mode_key: str | None = None
    hour_key: str | None = None
    idle_key: str | None = None
    mode_is_implied: bool = False
    """The block of `mode_key` names no mode, which makes it daily."""

    @property
    def idle_limit(self) -> int | None:
        """The minutes of silence that end a conversation, if any do."""
        return self.idle_minutes if self.idle_minutes and self.mode != ResetMode.NONE else None


@dataclass(frozen=True)
class Layers:
    """The blocks that could apply to a chat, strongest first."""

    channel: ResetBlock | None
    type: ResetBlock | None
    general: ResetBlock | None
    legacy: ResetBlock | None

    @property
    def in_effect(self) -> list[ResetBlock]:
        """A channel's block replaces the rest, which otherwise merge field by field."""
        blocks = [self.channel] if self.channel else [self.type, self.general, self.legacy]
        return [block for block in blocks if block]


def type_keys(traits: ReleaseTraits, chat_type: ChatType) -> tuple[str, ...]:
    return traits.direct_keys if chat_type is ChatType.DIRECT else (chat_type.value,)


def layers_for(traits: ReleaseTraits, session: dict[str, Any], channel: str, chat_type: ChatType) -> Layers:
    def block(*path: str) -> ResetBlock | None:
        fields = dig(session, *path)
        return ResetBlock(".".join(["session", *path]), fields) if isinstance(fields, dict) else None

    by_type = next(filter(None, (block("resetByType", key) for key in type_keys(traits, chat_type))), None)
    has_legacy = traits.legacy_idle and "idleMinutes" in session
    legacy = ResetBlock(LEGACY_KEY, {"idleMinutes": session["idleMinutes"]}) if has_legacy else None
    return Layers(block("resetByChannel", channel), by_type, block("reset"), legacy)


def resolve_policy(
    traits: ReleaseTraits, session: dict[str, Any], channel: str, chat_type: ChatType
) -> Policy:
    """`session` is the config's block of that name, already found valid for this release."""
    layers = layers_for(traits, session, channel, chat_type)
    blocks = layers.in_effect

    def first(name: str) -> tuple[Any, str | None]:
        return next(((b.fields[name], b.key) for b in blocks if name in b.fields), (None, None))

    mode, mode_key = first("mode")
    # Only a block's own `none` counts: it is not inherited.
    is_implied = mode is None or (mode == ResetMode.NONE and mode_key != blocks[0].key)
    if not blocks:
        mode, is_implied = traits.default_mode, False
    elif blocks == [layers.legacy] and "resetByType" not in session:
        mode, mode_key, is_implied = ResetMode.IDLE, LEGACY_KEY, False
    elif is_implied:
        mode, mode_key = ResetMode.DAILY, blocks[0].key
    hour, hour_key = first("atHour")
    idle, idle_key = first("idleMinutes")
    if idle is None and mode == ResetMode.IDLE:
        idle = traits.bare_idle_minutes
    hour = DEFAULT_HOUR if hour is None else int(hour)
    return Policy(ResetMode(mode), hour, idle and int(idle), mode_key, hour_key, idle_key, is_implied)
