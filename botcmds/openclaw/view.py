"""OpenClaw as it is at one moment: its config, release, time zone and stores."""

from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from botcmds.base.chat import Chat, ChatType, Sender
from botcmds.base.durations import SECOND
from botcmds.base.i18n import current_language, t
from botcmds.openclaw.channels import channel_named, derive
from botcmds.openclaw.channels.generic import Derivation
from botcmds.openclaw.config.accounts import DEFAULT_AGENT, default_agent, roster
from botcmds.openclaw.config.load import Config, dig, outside_includes, section
from botcmds.openclaw.config.validation import Finding, repair, validate
from botcmds.openclaw.locations import Locations
from botcmds.openclaw.policy.resolve import Policy, resolve_policy
from botcmds.openclaw.policy.traps import find_traps
from botcmds.openclaw.readonly import signature
from botcmds.openclaw.releases import ERAS, ReleaseTraits, Version, parse_version, traits_for
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.json_files import JsonStore
from botcmds.openclaw.stores.sqlite import SqliteStore, sqlite_path_for
from botcmds.openclaw.stores.transcripts import time_of

_STARTING, _SAVING = 10 * SECOND, SECOND


@dataclass(frozen=True)
class ValidatedConfig:
    """A config as one release takes it."""

    traits: ReleaseTraits
    data: dict[str, Any] = field(repr=False)
    """After that release's start-up repair."""
    findings: list[Finding]
    _rules: dict[tuple[str, ChatType, str], tuple[Policy, list[Finding]]] = field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def session(self) -> dict[str, Any]:
        return section(self.data, "session")

    @property
    def is_usable(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    def rule_for(self, channel: str, chat_type: ChatType) -> tuple[Policy, list[Finding]]:
        """The policy there, and its traps. Only for a usable config."""
        if (key := (channel, chat_type, current_language())) not in self._rules:
            place = (self.traits, self.session, channel, chat_type)
            has_threads = channel_named(channel).uses_thread_rule(self.data)
            self._rules[key] = resolve_policy(*place), find_traps(*place, has_threads=has_threads)
        return self._rules[key]


@dataclass(frozen=True)
class View:
    locations: Locations
    config: Config
    version: Version | None
    version_source: str
    """`setting`, `gateway`, `state`, `config` or `package`; empty if unknown."""
    zone: tzinfo
    zone_source: str
    """`setting`, `gateway`, `config` or `host`."""
    user_zone: tzinfo
    _stores: dict[Path, tuple[JsonStore, SqliteStore]] = field(repr=False, compare=False)
    _validated: dict[tuple[Version, str], ValidatedConfig] = field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def data(self) -> dict[str, Any]:
        return self.config.data

    @property
    def possible_traits(self) -> tuple[ReleaseTraits, ...]:
        """One release's rules or, if it is unknown, those of each that could have written the store."""
        if self.version:
            return (traits_for(self.version),)
        as_json, as_sqlite = self._both_stores(default_agent(self.data, strict=False) or DEFAULT_AGENT)
        if as_sqlite.holds_sessions():
            return tuple(traits for traits in ERAS if traits.sqlite_store)
        return tuple(traits for traits in ERAS if not traits.sqlite_store) if as_json.path.exists() else ERAS

    @property
    def traits(self) -> ReleaseTraits:
        return self.possible_traits[-1]

    def validated(self, traits: ReleaseTraits | None = None) -> ValidatedConfig:
        traits = traits or self.traits
        key = (traits.since, current_language())
        if key not in self._validated:
            data, repairs = repair(traits, self.data, can_repair=self._can_repair)
            findings = [*repairs, *validate(traits, data)]
            if traits.confined_includes and outside_includes(self.config, self.locations):
                text = t(
                    "An `$include` names a file outside the config's folder, which this release refuses."
                )
                fix = t("Move the file into that folder, or list its folder in `OPENCLAW_INCLUDE_ROOTS`.")
                findings.append(Finding("include-outside", text, fix, rejected=True, fatal=True))
            self._validated[key] = ValidatedConfig(traits, data, list(dict.fromkeys(findings)))
        return self._validated[key]

    @cached_property
    def _can_repair(self) -> bool:
        writer = parse_version(dig(self.data, "meta", "lastTouchedVersion"))
        is_from_newer = bool(writer and self.version and writer > self.version)
        return (
            len(self.config.sources) <= 1
            and self.config.env.get("OPENCLAW_NIX_MODE") != "1"
            and not is_from_newer
        )

    def is_newer_than_gateway(self) -> bool:
        """Whether the config was saved after the start of an older release's gateway."""
        started = signature(self.locations.gateway_lock(self.config.env))
        if started is None:
            return False
        # As it starts, a gateway saves the config itself to enable a channel's plugin, and stamps it.
        stamped = time_of({"timestamp": dig(self.data, "meta", "lastTouchedAt")}) or 0
        since = started[2] // 10**6
        if 0 <= stamped - since <= _STARTING:
            since = stamped + _SAVING
        saved = (signature(source.path) for source in self.config.sources)
        return any(each and each[2] > since * 10**6 for each in saved)

    def derive(self, traits: ReleaseTraits, chat: Chat, sender: Sender) -> Derivation:
        return derive(traits, self.data, chat, sender)

    @cached_property
    def _roster(self) -> dict[str, dict[str, Any]]:
        return roster(self.data)

    def agents(self) -> list[str]:
        """Those in the config, and any other that has left a folder in the state."""
        folders = [path.name for path in (self.locations.state / "agents").glob("*") if path.is_dir()]
        return list(dict.fromkeys([*(self._roster or [DEFAULT_AGENT]), *sorted(folders)]))

    def store(self, agent: str) -> Store:
        """The store that this release uses or, while only the other kind exists, that one."""
        as_json, as_sqlite = self._both_stores(agent)
        has_json = as_json.path != as_sqlite.path and as_json.path.exists()
        if has_json and not self.traits.sqlite_store:
            return as_json
        if as_sqlite.holds_sessions():
            return as_sqlite
        return as_sqlite if self.traits.sqlite_store and not has_json else as_json

    def superseded_store(self, agent: str) -> Store | None:
        """The `sessions.json` that is still there though the database has taken over."""
        as_json, as_sqlite = self._both_stores(agent)
        is_left = as_json.path != as_sqlite.path and as_json.path.exists()
        return as_json if is_left and self.store(agent) is as_sqlite else None

    def _both_stores(self, agent: str) -> tuple[JsonStore, SqliteStore]:
        custom = dig(self.data, "session", "store")
        path = self.locations.state / "agents" / agent / "sessions" / "sessions.json"
        if custom:
            path = self.locations.expand(str(custom).replace("{agentId}", agent))
        # Agents that shared one JSON file have a database each, all but the first named after its agent.
        named = sqlite_path_for(path).with_suffix(f".{agent}.sqlite")
        own = named if custom and named.exists() else None
        if (key := own or path) not in self._stores:
            self._stores[key] = JsonStore(path), SqliteStore(own or sqlite_path_for(path))
        return self._stores[key]

    def agent_setting(self, agent: str, *path: str) -> Any:
        """An agent's own value, else the one in `agents.defaults`."""
        own = dig(self._roster.get(agent), *path)
        return dig(self.data, "agents", "defaults", *path) if own is None else own

    def workspace(self, agent: str) -> Path:
        locations, env, follows_state = self.locations, self.config.env, self.traits.workspaces_follow_state
        if own := dig(self._roster.get(agent), "workspace"):
            return locations.expand(str(own))
        shared = dig(self.data, "agents", "defaults", "workspace")
        if agent != default_agent(self.data, strict=self.traits.strict_routing):
            nested = shared and follows_state
            return locations.expand(str(shared)) / agent if nested else locations.state / f"workspace-{agent}"
        if chosen := shared or (follows_state and env.get("OPENCLAW_WORKSPACE_DIR")):
            return locations.expand(str(chosen))
        if follows_state and env.get("OPENCLAW_STATE_DIR"):
            return locations.state / "workspace"
        # Older releases look in the home folder even when the state folder was moved. If nothing
        # is there, botcmds has another home than the gateway, and the state folder is the better clue.
        profile = env.get("OPENCLAW_PROFILE", "default")
        name = "workspace" if profile.lower() == "default" else f"workspace-{profile}"
        at_home = locations.home / ".openclaw" / name
        return at_home if at_home.is_dir() else locations.state / name
