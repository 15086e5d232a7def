"""What differs between OpenClaw's releases, as one table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any

Version = tuple[int, int, int]

OLDEST: Version = (2026, 1, 29)
NEWEST: Version = (2026, 9, 6)

_QUEUE_MODES = ("steer", "followup", "collect", "interrupt")
_BACKLOG = {"steer+backlog": "steer-backlog"}


class CompactionRule(StrEnum):
    BEFORE_TURN = "before-turn"
    """If the last prompt, its reply and the new message reach the threshold."""
    AFTER_REPLY = "after-reply"
    """If that reply and its prompt do."""


@dataclass(frozen=True, eq=False)
class ReleaseTraits:
    """How a release behaves. The defaults are the oldest release's."""

    since: Version = OLDEST

    default_mode: str = "daily"
    modes: tuple[str, ...] = ("daily", "idle")
    direct_keys: tuple[str, ...] = ("dm",)
    """Spellings of the DM block in `resetByType`, the winning one first."""
    legacy_idle: bool = True
    """Whether `session.idleMinutes` is read."""
    bare_idle_minutes: int = 60
    """For idle mode without a number. 0 never expires."""
    repairs_config: bool = False

    split_clocks: bool = False
    """Daily counts from the start and idle from the last message, not both from the last update."""
    ignores_future: bool = False
    zero_forces_reset: bool = False
    gap_day_defect: bool = True
    skipped_in: frozenset[str] = frozenset({"shared-dm"})
    """Chats whose next message refreshes the entry before the check, and so cancels a due reset."""
    skip_race: bool = True
    """The same can happen in any chat, by a race."""
    cli_sessions_exempt: bool = False
    locked_sessions_exempt: bool = False

    queue_mode: str = "collect"
    queue_modes: tuple[str, ...] = (*_QUEUE_MODES, "steer-backlog", "steer+backlog", "queue")
    queue_aliases: Mapping[str, str] = field(default_factory=lambda: {**_BACKLOG, "queue": "steer"})
    queue_debounce_ms: int = 1000
    queue_debounce_key: bool = True
    """Whether `messages.queue.debounceMs` is accepted."""

    feishu_stops: bool = False
    """A stop word on Feishu overtakes the run, where other messages wait for it."""

    sqlite_store: bool = False
    names_dm_senders: bool = False
    """A DM's message is always stored with its sender."""
    sqlite_pairing: bool = False
    """Paired senders are in the state database, and the older files no longer count."""
    workspaces_follow_state: bool = False
    """Workspaces move with the state folder, and other agents' lie inside the shared one."""
    session_hot_load: bool = False
    """A running gateway takes up changed reset rules."""
    strict_routing: bool = False
    """`mainKey`, `groupScope` and wildcard peers count, and an unknown agent is an error."""
    confined_includes: bool = False

    listed_groups_only: bool = False
    """Telegram's allowlist policy admits no group while `groups` is empty."""
    accounts_inherit_policies: bool = False
    """A Telegram or Discord account with no DM or group policy takes its channel's, not the default."""
    root_allowlists_hold: bool = False
    """A Telegram account's `*`, or its empty `groups`, does not undo the channel's list."""
    feishu_groups_admit: bool = False
    """An entry in `groups` admits that group, without `groupAllowFrom`."""
    accounts_share_group_rules: bool = True
    """Each of several Telegram accounts takes the settings in the channel's `groups`, not only its keys."""
    wildcard_topics: bool = False
    """A Telegram chat's `topics["*"]` applies to each of its topics."""
    allowlist_makes_owners: bool = True
    """With no owner named on a channel, everyone in its `allowFrom` is one."""
    typed_owner_ids: bool = True
    """Whether an owner may be written `discord:user:<id>`."""

    dispatch_hook: bool = False
    """Whether a plugin can answer a message before the built-in commands."""
    conversation_access_key: bool = False
    """Whether a plugin's entry takes `hooks.allowConversationAccess`."""
    plugins_hot_load: bool = False
    silent_commands: bool = False
    """Whether a plugin's command may answer nothing."""

    light_runs: bool = False
    """The `agent` call can leave out the workspace files."""
    held_sessions: bool = False
    """The `agent` call can hold a session past its reset time."""
    compacts_on_request: bool = False
    """`sessions.compact` is known to summarise a session, however short it is."""
    patch_saves_model: bool = False
    """`sessions.patch` may write the model that it is given to the config, as the default."""
    history_batches: bool = False
    """History limits evict in batches, and an account's own count."""
    consolidates: bool | None = None
    """Whether memory consolidation is on by default. None where there is none."""
    hooks_by_name: bool = False
    """An internal hook can be turned on by its own entry."""
    saves_at_timed_reset: bool = False
    """The session-memory hook also saves a conversation that a timer ends."""

    compaction_rule: CompactionRule | None = None
    """None where the formula has not been checked."""
    reset_carries: int = 0
    """How many messages a timed reset carries over."""
    loaded_bytes_per_token: int | None = None
    """Only the end of a transcript is loaded: this much for each token of the model's window."""
    quotes_transcript: bool = False
    """Telegram repeats the transcript's latest messages beside each new one."""
    maintenance_mode: str = "warn"
    pruned_chats: frozenset[str] = frozenset({"main", "direct", "room"})
    """The chats whose conversation maintenance removes after a long silence."""

    sandbox_hides_memory: bool = True
    """A sandbox that may not write the workspace is prompted from a copy, which lacks MEMORY.md."""
    memory_in_groups: bool = True
    memory_file_cap: int = 20_000
    memory_total_cap: int | None = None
    memory_head: float = 0.7
    memory_tail: float = 0.2
    memory_notice_in_cap: bool = False
    """The line that says a file was cut counts towards its cap."""
    memory_lower_case: bool = True
    """Whether `memory.md` is loaded where there is no MEMORY.md."""
    memory_reloads: bool = False
    """An edit is seen on the next turn, not only after the next reset."""
    memory_follows_links: bool = True
    memory_guard: bool = False
    """Whether a memory file that OpenClaw distrusts is left out."""
    files_before_memory: tuple[str, ...] = (
        "AGENTS.md",
        "SOUL.md",
        "TOOLS.md",
        "IDENTITY.md",
        "USER.md",
        "HEARTBEAT.md",
        "BOOTSTRAP.md",
    )
    """They use up the total cap first."""
    optional_files: tuple[str, ...] = ()
    """Each of the others, if missing, costs a line that says so."""
    user_file_cap: int | None = None
    agents_digest: bool = False
    """An AGENTS.md over its cap keeps less of its ends, to make room for lines that read as rules."""


def _skipped(*kinds: str) -> dict[str, Any]:
    return {"skipped_in": frozenset({"shared-dm", *kinds})}


_CHANGES: dict[Version, dict[str, Any]] = {
    (2026, 2, 9): {"direct_keys": ("direct", "dm")},
    (2026, 2, 17): {**_skipped("discord"), "confined_includes": True},
    (2026, 2, 22): {"listed_groups_only": True},
    (2026, 3, 1): {"accounts_share_group_rules": False},
    (2026, 3, 2): {"skip_race": False},
    (2026, 3, 7): _skipped("discord", "telegram-dm"),
    (2026, 3, 13): {"memory_total_cap": 150_000, "compaction_rule": CompactionRule.AFTER_REPLY},
    (2026, 3, 22): {"bare_idle_minutes": 0, "compaction_rule": None},
    (2026, 3, 24): {**_skipped("discord", "telegram-dm", "telegram-topic"), "dispatch_hook": True},
    (2026, 4, 10): {"light_runs": True, "consolidates": False, "hooks_by_name": True},
    (2026, 4, 20): {"maintenance_mode": "enforce"},
    (2026, 4, 21): {
        "memory_file_cap": 12_000,
        "memory_total_cap": 60_000,
        "memory_head": 0.75,
        "memory_tail": 0.25,
        "memory_notice_in_cap": True,
    },
    (2026, 4, 22): {"skipped_in": frozenset(), "cli_sessions_exempt": True},
    (2026, 4, 23): {"memory_lower_case": False, "feishu_stops": True},
    (2026, 4, 24): {"conversation_access_key": True},
    (2026, 4, 25): {"split_clocks": True},
    (2026, 4, 26): {"memory_reloads": True},
    (2026, 4, 27): {"ignores_future": True, "feishu_groups_admit": True},
    (2026, 4, 29): {
        "queue_mode": "steer",
        "queue_debounce_ms": 500,
        "queue_aliases": _BACKLOG,
        "root_allowlists_hold": True,
        "memory_file_cap": 20_000,
    },
    (2026, 5, 2): {"pruned_chats": frozenset({"main", "direct"})},
    (2026, 5, 18): {
        "queue_modes": _QUEUE_MODES,
        "queue_aliases": {"steer-backlog": "followup", "steer+backlog": "followup", "queue": "steer"},
    },
    (2026, 5, 26): {"wildcard_topics": True},
    (2026, 7, 1): {"silent_commands": True},
    (2026, 8, 1): {
        "default_mode": "none",
        "pruned_chats": frozenset({"direct"}),
        "modes": ("daily", "idle", "none"),
        "direct_keys": ("direct",),
        "legacy_idle": False,
        "repairs_config": True,
        "zero_forces_reset": True,
        "locked_sessions_exempt": True,
        "queue_debounce_key": False,
        "sqlite_store": True,
        "names_dm_senders": True,
        "sqlite_pairing": True,
        "workspaces_follow_state": True,
        "strict_routing": True,
        "accounts_inherit_policies": True,
        "accounts_share_group_rules": True,
        "allowlist_makes_owners": False,
        "held_sessions": True,
        "patch_saves_model": True,
        "history_batches": True,
        "reset_carries": 6,
        "sandbox_hides_memory": False,
        "consolidates": True,
        "memory_in_groups": False,
        "memory_follows_links": False,
        "memory_guard": True,
        "files_before_memory": ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md"),
        "optional_files": ("USER.md",),
        "user_file_cap": 4000,
        "agents_digest": True,
    },
    (2026, 9, 3): {"typed_owner_ids": False, "pruned_chats": frozenset()},
    (2026, 9, 4): {"gap_day_defect": False},
    (2026, 9, 6): {
        "plugins_hot_load": True,
        "saves_at_timed_reset": True,
        "compacts_on_request": True,
        "session_hot_load": True,
        "compaction_rule": CompactionRule.BEFORE_TURN,
        "loaded_bytes_per_token": 8,
        "quotes_transcript": True,
    },
}


def _eras() -> tuple[ReleaseTraits, ...]:
    eras = [ReleaseTraits()]
    for since, changes in _CHANGES.items():
        eras.append(replace(eras[-1], since=since, **changes))
    return tuple(eras)


ERAS = _eras()


@cache
def traits_for(version: Version) -> ReleaseTraits:
    return next((traits for traits in reversed(ERAS) if traits.since <= version), ERAS[0])


def parse_version(text: object) -> Version | None:
    """Read `2026.9.6`, also as `openclaw --version` prints it. A suffix marks a re-release."""
    match = re.search(r"(?<![\d.])(20\d\d)\.(\d{1,2})\.(\d{1,3})(?!\d)", str(text))
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def version_text(version: Version) -> str:
    return ".".join(map(str, version))
