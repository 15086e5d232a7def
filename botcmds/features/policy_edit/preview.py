"""What an edit of the config would do, in words."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from botcmds.base.chat import ChatType
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.features.policy_edit.expiring import Effects, Kind, find_expiring
from botcmds.openclaw.config.edit import ABSENT, Change, Edit, differences
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.policy.fixes import VALUES, Fix
from botcmds.openclaw.policy.plan import OTHER_CHANNELS, Rule, rule_of, ruled_channels
from botcmds.openclaw.policy.queue import resolve_queue
from botcmds.openclaw.policy.resolve import ResetMode
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.view import ValidatedConfig, View
from botcmds.sessions.describe import describe_rule, name_channel, name_type
from botcmds.sessions.describe_queue import describe_queue_mode

_KEYS_SHOWN = 12
_CONVERSATIONS_SHOWN = 5
_WORDS = (
    *ResetMode,
    *("steer", "collect", "followup", "interrupt", "always", "main", "per-channel-peer"),
    *("group", "group_sender", "group_topic", "group_topic_sender", *VALUES[Fix.KEEP]),
)
_Value = TypeVar("_Value")


def candidate_releases(view: View) -> list[ReleaseTraits]:
    """A release that could not run on this config is not the one installed, unless none could."""
    possible = list(view.possible_traits)
    return [traits for traits in possible if view.validated(traits).is_usable] or possible


def _agreed(edit: Edit, view: View, read: Callable[[ValidatedConfig], _Value]) -> _Value | None:
    first, *others = (read(view.validated(traits)) for traits in candidate_releases(edit.before))
    return first if all(other == first for other in others) else None


def effects_of(edit: Edit) -> Effects:
    views = (edit.before, edit.after)
    channels = sorted({name for view in views for name in ruled_channels(section(view.data, "session"))})

    def rule(view: View, kind: Kind) -> Rule | None:
        return _agreed(edit, view, lambda validated: rule_of(validated.traits, validated.session, *kind))

    kinds = [(channel, chat_type) for channel in (OTHER_CHANNELS, *channels) for chat_type in ChatType]
    return {kind: (rule(edit.before, kind), rule(edit.after, kind)) for kind in kinds}


def _line(who: Text, old: Text | None, new: Text | None) -> Text:
    unknown = t("unknown")
    return plain("• ") + t("{who}: {old} → {new}", who=who, old=old or unknown, new=new or unknown)


def _name(channel: str, types: Iterable[ChatType], *, has_channels: bool) -> Text:
    names = join(t(", "), map(name_type, types))
    if channel:
        return t("{types} on {channel}", types=names, channel=name_channel(excerpt(channel, 30)))
    return t("{types} on other channels", types=names) if has_channels else names


def rule_lines(effects: Effects) -> list[Text]:
    """Before and after, for each kind of chat whose rule changes."""
    grouped = defaultdict(list)
    for (channel, chat_type), (old, new) in effects.items():
        if old != new:
            grouped[channel, old, new].append(chat_type)
    has_channels = any(channel for channel, _ in effects)
    return [
        _line(
            _name(channel, types, has_channels=has_channels),
            describe_rule(old.policy) if old else None,
            describe_rule(new.policy) if new else None,
        )
        for (channel, old, new), types in grouped.items()
    ]


def queue_lines(edit: Edit) -> list[Text]:
    queues = [section(view.data, "messages", "queue") for view in (edit.before, edit.after)]
    if queues[0] == queues[1]:
        return []

    def queue(view: View, channel: str) -> Text | None:
        def describe(validated: ValidatedConfig) -> Text:
            found = resolve_queue(validated.traits, validated.data, channel, None)
            return t(
                "{effect} (`{mode}`, waiting {wait} ms)",
                effect=describe_queue_mode(found.mode),
                mode=found.mode,
                wait=found.debounce_ms,
            )

        return _agreed(edit, view, describe)

    names = sorted(
        {n for q in queues for key in ("byChannel", "debounceMsByChannel") for n in section(q, key)}
    )
    labels = {
        OTHER_CHANNELS: t("A message sent during a reply, on other channels")
        if names
        else t("A message sent during a reply")
    }
    labels |= {
        name: t("A message sent during a reply, on {channel}", channel=name_channel(excerpt(name, 30)))
        for name in names
    }
    pairs = [(label, queue(edit.before, name), queue(edit.after, name)) for name, label in labels.items()]
    return [_line(label, old, new) for label, old, new in pairs if old != new]


def reason_lines(edit: Edit) -> list[Text]:
    """Why more is touched than was named."""
    old, new = (view.validated(candidate_releases(edit.before)[-1]) for view in (edit.before, edit.after))
    lines = [
        t("`{key}` goes, as it would override this.", key="session.resetByChannel." + excerpt(name, 30))
        for name in ruled_channels(old.session)
        if name not in ruled_channels(new.session)
    ]
    had, has = (dig(c.session, "reset", "idleMinutes") or c.session.get("idleMinutes") for c in (old, new))
    if had and not has and section(new.session, "resetByType"):
        lines.append(t("The global idle limit would be inherited, so it moves to the types that keep it."))
    if any(finding.rejected for finding in old.findings):
        lines.append(t("This also mends what OpenClaw rejects in the config."))
    return lines


def key_lines(edit: Edit) -> list[Text]:
    lines = [_key_line(change) for change in differences(edit.before.data, edit.after.data)]
    if len(lines) > _KEYS_SHOWN:
        lines[_KEYS_SHOWN - 1 :] = [t("…and {count} more", count=len(lines) - _KEYS_SHOWN + 1)]
    return [t("In the config:"), *lines]


def _key_line(change: Change) -> Text:
    path, value = change.path, change.new
    while isinstance(value, dict) and len(value) == 1 and section(value, *value):
        path, value = (*path, *value), section(value, *value)
    key = excerpt(".".join(path), 120)
    if value is ABSENT:
        return t("remove `{key}`", key=key)
    return code(f"{key}: {json.dumps(_harmless(value), ensure_ascii=False)}")


def _harmless(value: Any) -> Any:
    """Other text may be a credential, put there by mistake or by a `${VAR}`."""
    if isinstance(value, dict):
        return {key: _harmless(item) for key, item in value.items()}
    return value if isinstance(value, int | float) or value in _WORDS else "…"


def expiring_lines(
    view: View, effects: Effects, own: Mapping[str, Kind], now: int, *, is_private: bool
) -> list[Text]:
    """Empty if no live conversation would expire. `own` is the asking chat's. Slow: use a thread."""
    try:
        found = find_expiring(view, effects, own, now)
    except Problem:
        return [t("⚠️ I cannot read OpenClaw's conversations, so some may expire at once.")]
    keys = [key for keys in found.values() for key in keys]
    if not keys:
        return []
    has_channels = any(channel for channel, _ in effects)
    lines = [t("⚠️ Live conversations that would expire at once: {count}", count=len(keys))]
    for (channel, chat_type), some in found.items():
        who = _name(channel, [chat_type], has_channels=has_channels)
        lines.append(plain("• ") + t("{who}: {count}", who=who, count=len(some)))
    if not own.keys().isdisjoint(keys):
        lines.append(t("This one is among them."))
    if is_private:
        lines += [code(excerpt(key, 100)) for key in keys[:_CONVERSATIONS_SHOWN]]
        if len(keys) > _CONVERSATIONS_SHOWN:
            lines.append(t("…and {count} more", count=len(keys) - _CONVERSATIONS_SHOWN))
    return lines
