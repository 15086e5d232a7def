"""What a release's schema rejects in the reset and queue settings, and what its start-up repairs."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from botcmds.base.i18n import t
from botcmds.base.spelling import nearest
from botcmds.base.text import Text, excerpt
from botcmds.openclaw.config.load import dig, is_unresolved, items, section
from botcmds.openclaw.releases import ReleaseTraits

_BLOCK_KEYS = ("mode", "atHour", "idleMinutes")
_RULE_KEYS = ("reset", "resetByType", "resetByChannel")
# Every key that `session` has had in some release.
_SESSION_KEYS = frozenset(
    {*_RULE_KEYS, "idleMinutes", "resetTriggers", "scope", "dmScope", "groupScope", "identityLinks", "store"}
    | {"mainKey", "sendPolicy", "threadBindings", "maintenance", "sharing", "notifyOnCreate", "agentToAgent"}
    | {"typingIntervalSeconds", "typingMode", "parentForkMaxTokens", "writeLock"}
)


@dataclass(frozen=True)
class Finding:
    id: str
    """Stable: scripts may rely on it."""
    text: Text
    fix: Text
    rejected: bool = False
    """OpenClaw does not accept a config that has this."""
    fatal: bool = False
    """So the rule in effect cannot be known."""


def repair(
    traits: ReleaseTraits, config: dict[str, Any], *, can_repair: bool
) -> tuple[dict[str, Any], list[Finding]]:
    """The config as this release's start-up leaves it."""
    if not traits.repairs_config:
        return config, []
    session, queue = deepcopy(section(config, "session")), deepcopy(section(config, "messages", "queue"))
    repairs: list[tuple[str, str, Text]] = []
    by_type = section(session, "resetByType")
    if "dm" in by_type:
        result = t("drops it, as `direct` exists") if "direct" in by_type else t("renames it to `direct`")
        by_type.setdefault("direct", by_type.pop("dm"))
        repairs.append(("legacy-dm-key", "session.resetByType.dm", result))
    if "idleMinutes" in session and isinstance(session.setdefault("reset", {"mode": "idle"}), dict):
        session["reset"].setdefault("idleMinutes", session.pop("idleMinutes"))
        result = t("turns it into `session.reset: {block}`", block=_shown(session["reset"], 80))
        repairs.append(("legacy-idle-minutes", "session.idleMinutes", result))
    if queue.pop("debounceMs", None) is not None:
        repairs.append(("legacy-queue-key", "messages.queue.debounceMs", t("deletes it")))
    if isinstance(mode := queue.get("mode"), str) and mode in traits.queue_aliases:
        queue["mode"] = traits.queue_aliases[mode]
        repairs.append(
            ("legacy-queue-mode", "messages.queue.mode", t("turns it into `{mode}`", mode=queue["mode"]))
        )
    if not repairs:
        return config, []
    repaired = {**config, "session": session, "messages": {**section(config, "messages"), "queue": queue}}
    return repaired, [_legacy(*found, can_repair) for found in repairs]


def _legacy(finding: str, key: str, result: Text, can_repair: bool) -> Finding:
    if can_repair:
        text = t(
            "This release no longer accepts `{key}`. Its start-up repair {result}.", key=key, result=result
        )
        return Finding(finding, text, t("Restart the gateway, or make that change yourself."), rejected=True)
    text = t(
        "This release no longer accepts `{key}` and cannot repair this config: it will refuse to start.",
        key=key,
    )
    fix = t("Edit it yourself. The repair {result}.", result=result)
    return Finding(finding, text, fix, rejected=True, fatal=True)


def validate(traits: ReleaseTraits, config: dict[str, Any]) -> list[Finding]:
    return [
        *_session(traits, config),
        *_misplaced(config),
        *_queue(traits, section(config, "messages", "queue")),
    ]


def _shown(value: object, limit: int = 30) -> str:
    return excerpt(json.dumps(value, ensure_ascii=False), limit)


def _invalid(key: str, value: object, fix: Text) -> Finding:
    if is_unresolved(value):
        text = t("`{key}` is `{value}`, and that variable is not set for botcmds.", key=key, value=value)
        return Finding("unset-variable", text, t("Set it in OpenClaw's `.env` file."), fatal=True)
    text = t("OpenClaw rejects `{key}: {value}`.", key=key, value=_shown(value))
    return Finding("invalid-value", text, fix, rejected=True, fatal=True)


def _unknown(key: str, fix: Text, finding: str = "unknown-key") -> Finding:
    text = t("`{key}` is not a reset rule, and OpenClaw rejects a config that has it.", key=key)
    return Finding(finding, text, fix, rejected=True)


def _is_whole(value: object, low: int, high: int = 2**53 - 1) -> bool:
    return (
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and low <= value <= high
        and value % 1 == 0
    )


def _session(traits: ReleaseTraits, config: dict[str, Any]) -> Iterator[Finding]:
    session = config.get("session", {})
    if not isinstance(session, dict):
        yield _invalid("session", session, t("It must be a block in curly braces."))
        return
    for key in session:
        if key not in _SESSION_KEYS and (key in _BLOCK_KEYS or _looks_like_rule(key)):
            yield _unknown(f"session.{key}", _advice(key, _RULE_KEYS))
    if "idleMinutes" in session:
        yield from _idle_minutes("session.idleMinutes", session["idleMinutes"])
    if "reset" in session:
        yield from _block(traits, "session.reset", session["reset"])
    for name in ("resetByType", "resetByChannel"):
        if not isinstance(session.get(name, {}), dict):
            yield _invalid(f"session.{name}", session[name], t("It must be a block in curly braces."))
        for key, block in section(session, name).items():
            yield from _block(traits, f"session.{name}.{key}", block)
    types = (*traits.direct_keys, "group", "thread")
    for key in section(session, "resetByType"):
        if key not in types:
            fix = t("The types are `{direct}`, `group` and `thread`.", direct=types[0])
            text = t("This release rejects `{key}`.", key=f"session.resetByType.{key}")
            yield Finding("unknown-type", text, fix, rejected=True, fatal=key == "direct")


def _looks_like_rule(key: str) -> bool:
    """Newer releases may add keys, so only those that are plainly meant as a rule are reported."""
    words = ("reset", "idle", "timeout", "timezone", "expir", "ttl", "daily")
    return any(word in key.lower() for word in words) or nearest(key, _RULE_KEYS, 0.8) is not None


def _advice(key: str, siblings: tuple[str, ...]) -> Text:
    if key.lower() in ("timezone", "tz"):
        return t("Remove it. Resets follow the gateway's own zone: set `TZ` for that process.")
    if key in _BLOCK_KEYS:
        return t("Move it into `session.reset`.")
    if guess := nearest(key, siblings, 0.8):
        return t("Did you mean `{guess}`?", guess=guess)
    return t("A rule takes only `mode`, `atHour` and `idleMinutes`, and goes in `session.reset`.")


def _block(traits: ReleaseTraits, key: str, block: object) -> Iterator[Finding]:
    if not isinstance(block, dict):
        yield _invalid(key, block, t('Write a block such as `{ mode: "idle", idleMinutes: 120 }`.'))
        return
    for name in block:
        if name not in _BLOCK_KEYS:
            yield _unknown(f"{key}.{name}", _advice(name, _BLOCK_KEYS))
    if block.get("mode", "daily") not in traits.modes:
        fix = t(
            "The modes are {modes}. For no reset write `{never}`.",
            modes=", ".join(traits.modes),
            never=_never(traits),
        )
        yield _invalid(f"{key}.mode", block["mode"], fix)
    if not _is_whole(block.get("atHour", 0), 0, 23):
        yield _invalid(
            f"{key}.atHour", block["atHour"], t("Write a whole number from 0 to 23, without quotes.")
        )
    if block.get("idleMinutes") == 0:
        fix = t("Write 1 or more. For no reset write `{never}`.", never=_never(traits))
        yield _invalid(f"{key}.idleMinutes", block["idleMinutes"], fix)
    elif "idleMinutes" in block:
        yield from _idle_minutes(f"{key}.idleMinutes", block["idleMinutes"])


def _idle_minutes(key: str, value: object) -> Iterator[Finding]:
    if not _is_whole(value, 1):
        example = value if isinstance(value, str) and value.isdecimal() else 120
        yield _invalid(
            key, value, t("Write whole minutes without quotes: `idleMinutes: {example}`.", example=example)
        )


NEVER_MINUTES = 52_560_000
"""A century, which is how releases without mode `none` are told never to reset."""


def _never(traits: ReleaseTraits) -> str:
    return 'mode: "none"' if "none" in traits.modes else f'mode: "idle", idleMinutes: {NEVER_MINUTES}'


def _misplaced(config: dict[str, Any]) -> Iterator[Finding]:
    for key in config:
        if key != "session" and (
            key.lower() in ("session", "sessions") or key in (*_RULE_KEYS, "idleMinutes")
        ):
            fix = (
                t("Move it into `session`.")
                if key in (*_RULE_KEYS, "idleMinutes")
                else t("Rename it to `session`.")
            )
            yield _unknown(key, fix, "misplaced-key")
    agents = section(config, "agents")
    holders = [("agents", agents), ("agents.defaults", agents.get("defaults"))]
    holders += [(f"agents.entries.{name}", agent) for name, agent in section(agents, "entries").items()]
    holders += [(f"agents.list[{index}]", agent) for index, agent in enumerate(items(agents, "list"))]
    for channel, block in section(config, "channels").items():
        holders += _chat_blocks(f"channels.{channel}", block)
    fix = t(
        "Rules go in `session.reset`, `session.resetByType` or `session.resetByChannel`. "
        "For one group, use `/session policy idle 30m`."
    )
    for prefix, holder in holders:
        for path in (
            *((key,) for key in (*_RULE_KEYS, "idleMinutes")),
            *(("session", key) for key in _RULE_KEYS),
        ):
            if dig(holder, *path) is not None:
                yield _unknown(".".join([prefix, *path]), fix, "misplaced-key")


def _chat_blocks(prefix: str, block: object) -> list[tuple[str, Any]]:
    found = [(prefix, block)]
    for name in ("accounts", "groups", "topics", "guilds", "channels", "direct", "dms"):
        # Findings are shown in groups, so no other chat's id goes into them.
        for child in section(block, name).values():
            found += _chat_blocks(f"{prefix}.{name}.<id>", child)
    return found


def _queue(traits: ReleaseTraits, queue: dict[str, Any]) -> Iterator[Finding]:
    by_channel = section(queue, "byChannel")
    modes = {"mode": queue.get("mode"), **{f"byChannel.{name}": mode for name, mode in by_channel.items()}}
    for key, mode in modes.items():
        if mode is not None and mode not in traits.queue_modes and not is_unresolved(mode):
            text = t("OpenClaw rejects `{key}: {value}`.", key=f"messages.queue.{key}", value=_shown(mode))
            yield Finding(
                "invalid-queue", text, t("Use `steer`, `followup`, `collect` or `interrupt`."), rejected=True
            )
    for name in by_channel.keys() & {"feishu", "lark"}:
        text = t("This release rejects `{key}`.", key=f"messages.queue.byChannel.{name}")
        yield Finding("invalid-queue", text, t("Set `messages.queue.mode` instead."), rejected=True)
