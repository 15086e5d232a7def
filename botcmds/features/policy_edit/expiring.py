"""Which live conversations an edit of the reset rules would end at once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from botcmds.base.chat import ChatType
from botcmds.base.durations import MINUTE
from botcmds.openclaw.channels.keys import GLOBAL_KEY, is_personal, room_of
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.policy.expiry import Clocks
from botcmds.openclaw.policy.plan import OTHER_CHANNELS, Rule
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.view import View
from botcmds.sessions.feed import stores
from botcmds.sessions.known_chats import is_chat_key, routed_chat

Kind = tuple[str, ChatType]
"""A channel, or OTHER_CHANNELS, and a type of chat."""
Effects = Mapping[Kind, tuple[Rule | None, Rule | None]]
"""The rule before and after. None where it cannot be known."""


class _Limits(NamedTuple):
    """A conversation has expired if it started, or was last active, before these."""

    start: int
    activity: int


def find_expiring(view: View, effects: Effects, known: Mapping[str, Kind], now: int) -> dict[Kind, list[str]]:
    """Their keys. `known` corrects what a key implies. Raises Problem, and is slow: use a thread."""
    limits_of = cache(lambda rule: _limits(view, rule, now))
    limits = {kind: (limits_of(old), limits_of(new)) for kind, (old, new) in effects.items() if old != new}
    found: dict[Kind, list[str]] = defaultdict(list)
    if not any(new.start or new.activity for _, new in limits.values()):
        return found
    main = str(dig(view.data, "session", "mainKey") or "main").strip().lower()
    for store in stores(view):
        census = _census(store, store.signature(), main, view.traits.split_clocks, tuple(known.items()))
        for (channel, chat_type), conversations in census.items():
            kind = (channel if (channel, chat_type) in effects else OTHER_CHANNELS, chat_type)
            if kind not in limits:
                continue
            (old_start, old_activity), (start, activity) = limits[kind]
            if keys := [
                key
                for key, started, active in conversations
                if (started < start or active < activity) and started >= old_start and active >= old_activity
            ]:
                found[kind] += keys
    return found


@lru_cache(maxsize=2)
def _census(
    store: Store, as_of: object, main: str, split_clocks: bool, corrections: tuple[tuple[str, Kind], ...]
) -> dict[Kind, list[tuple[str, int, int]]]:
    """Each conversation's key, start and last activity. `as_of` tells the cache when the store changed."""
    stamps, starts = store.stamps(), store.starts() if split_clocks else {}
    kinds = {key: kind for key in stamps if (kind := _kind(key, main))}
    # A shared DM's key names no channel, and a Discord thread's looks like a group's.
    vague = [key for key, (channel, _) in kinds.items() if channel in ("", "discord")]
    for key, entry in store.many(vague):
        if chat := routed_chat(key, entry):
            kinds[key] = chat.channel, chat.type
    census = defaultdict(list)
    for key, kind in (kinds | {key: kind for key, kind in corrections if key in stamps}).items():
        census[kind].append((key, starts.get(key) or stamps[key], stamps[key]))
    return census


def _limits(view: View, rule: Rule | None, now: int) -> _Limits:
    start, idle = 0, rule and rule.idle_minutes
    if rule and rule.hour is not None:
        daily = Rule(hour=rule.hour).policy

        def is_fresh(moment: int) -> bool:
            return not Clocks(view.traits, daily, Entry(moment), view.zone).stale_by(now)

        start = bisect_left(range(now), True, key=is_fresh)
    return _Limits(start, max(now - idle * MINUTE, 0) if idle else 0)


def _kind(key: str, main: str) -> Kind | None:
    """None for what is no chat, such as a cron job. The channel is empty if the key has none."""
    if not is_chat_key(key):
        return None
    if room := room_of(key):
        return room.channel, room.type
    peer, _, thread = key.partition(":thread:")
    chat_type, words = ChatType.THREAD if thread else ChatType.DIRECT, peer.split(":")[2:]
    if key == GLOBAL_KEY or words in ([main], ["main"]):
        return "", chat_type
    if is_personal(key):
        return "" if words[0] in ("direct", "dm") else words[0], chat_type
    return None
