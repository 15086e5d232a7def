"""Which live conversations an edit of the reset rules would end at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from botcmds.base.chat import ChatType
from botcmds.base.durations import MINUTE
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.keys import kind_of
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.policy.expiry import last_boundary
from botcmds.openclaw.policy.plan import OTHER_CHANNELS, Rule
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.view import View
from botcmds.sessions.feed import stores
from botcmds.sessions.known_chats import routed_chat

Kind = tuple[str, ChatType]
"""A channel, or OTHER_CHANNELS, and a type of chat."""
Effects = Mapping[Kind, tuple[Rule | None, Rule | None]]
"""The rule before and after. None where it cannot be known."""


class _Limits(NamedTuple):
    """A conversation has expired if it started, or was last active, before these."""

    start: int
    activity: int


def find_expiring(view: View, effects: Effects, known: Mapping[str, Kind], now: int) -> dict[Kind, list[str]]:
    """The keys that would expire. `known` corrects what a key implies. Raises Problem; use a thread."""
    limits = {
        kind: (_limits(view, old, now), _limits(view, new, now))
        for kind, (old, new) in effects.items()
        if old != new
    }
    found: dict[Kind, list[str]] = defaultdict(list)
    if not any(new.start or new.activity for _, new in limits.values()):
        return found
    main = str(dig(view.data, "session", "mainKey") or "main").strip().lower()
    for store in stores(view):
        clocks = store.clocks()
        if not view.traits.split_clocks:
            clocks = [(key, active, active) for key, _, active in clocks]
        # Telling a key's kind is the slow part, so it is done only for those that some new rule ends.
        ended = {pair: _newly_ended(clocks, *pair) for pair in dict.fromkeys(limits.values())}
        candidates = {key: None for keys in ended.values() for key in keys}
        for key, (channel, chat_type) in _kinds(store, candidates, main, known).items():
            kind = (channel if (channel, chat_type) in effects else OTHER_CHANNELS, chat_type)
            if kind in limits and key in ended[limits[kind]]:
                found[kind].append(key)
    return found


def _newly_ended(clocks: Iterable[tuple[str, int, int]], old: _Limits, new: _Limits) -> Collection[str]:
    (old_start, old_activity), (start, activity) = old, new
    return dict.fromkeys(
        key
        for key, started, active in clocks
        if (started < start or active < activity) and started >= old_start and active >= old_activity
    )


def _kinds(store: Store, keys: Collection[str], main: str, known: Mapping[str, Kind]) -> dict[str, Kind]:
    kinds = {key: kind for key in keys if (kind := kind_of(key, main))}
    # A shared DM's key names no channel, and a thread's may look like a group's.
    vague = [
        key for key, (name, _) in kinds.items() if not name or channel_named(name).thread_key_hides_parent
    ]
    for key, entry in store.many(vague):
        if chat := routed_chat(key, entry):
            kinds[key] = chat.channel, chat.type
    return kinds | {key: kind for key, kind in known.items() if key in keys}


def _limits(view: View, rule: Rule | None, now: int) -> _Limits:
    start, idle = 0, rule and rule.idle_minutes
    if rule and rule.hour is not None:
        start = last_boundary(view.traits, rule.hour, view.zone, now)
    return _Limits(start, max(now - idle * MINUTE, 0) if idle else 0)
