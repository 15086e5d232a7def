"""Following the OpenClaw on this machine as its files change."""

import asyncio
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.times import find_zone
from botcmds.openclaw.config.load import Config, SlowToLoad, dig, load_config
from botcmds.openclaw.locations import locate
from botcmds.openclaw.readonly import database_signature, read_only
from botcmds.openclaw.releases import Version, parse_version
from botcmds.openclaw.stores.json_files import JsonStore
from botcmds.openclaw.stores.sqlite import SqliteStore
from botcmds.openclaw.view import View

STATE_LOOK_SECONDS = 5
"""The state database changes all the time, and its release only with a restart, which takes longer."""
_SETTLED_SECONDS = 2
"""On the coarsest file systems, a second write within this time leaves the file's times as they were."""


class Overrides(NamedTuple):
    """What the user has set, which beats what can be found out. Each may be empty."""

    openclaw_version: str
    timezone: str
    user_timezone: str


class Facts(Protocol):
    """Where what the gateway said of itself is kept."""

    def get(self, name: str) -> str: ...

    def update(self, values: Mapping[str, str]) -> None: ...


class Installation:
    def __init__(self, env: Mapping[str, str], overrides: Overrides, facts: Facts) -> None:
        self.env = env
        self.locations = locate(env)
        self._overrides = overrides
        self._facts = facts
        self._stores: dict[Path, tuple[JsonStore, SqliteStore]] = {}
        self._config: Config | None = None
        self._state_version: Version | None = None
        self._state_signature: object = None
        self._next_look = 0.0
        self._stamps: list[object] | None = None
        self._loading = asyncio.Lock()
        self._slow_load: asyncio.Task[None] | None = None
        self._found_broken: object = None
        self.last_good: View | None = None

    async def view(self, *, may_lag: bool = False) -> View:
        """Raises Problem if the config cannot be read.

        With `may_lag`, the last good view stands in while a big config loads. Change nothing by such a view.
        """
        if config := self._current_config():
            return self._view_of(config)
        if may_lag and self.last_good:
            try:
                config = await asyncio.to_thread(self._load, only_if_quick=True)
                return self._view_of(self._current_config() or config)
            except SlowToLoad as slow:
                if slow.args != self._found_broken:
                    if self._slow_load is None or self._slow_load.done():
                        self._slow_load = asyncio.create_task(self._load_behind(slow.args))
                    return self.last_good
        async with self._loading:
            # A big config may be edited again while it loads.
            config = self._current_config()
            while config is None or not config.is_current():
                config = await asyncio.to_thread(self._load)
            return self._view_of(config)

    async def working_view(self, *, may_lag: bool = False) -> View | None:
        """While the config is broken, a gateway goes on with the last good one, and so does this."""
        with suppress(Problem):
            await self.view(may_lag=may_lag)
        return self.last_good

    def report(self, version: str | None, zone: str | None) -> None:
        """Note what the running gateway says of itself."""
        told = {"gateway_zone": zone if zone and find_zone(zone) else None}
        if parse_version(version):
            told["gateway_version"] = f"{version} {self._written_versions()}"
        self._facts.update({name: value for name, value in told.items() if value})

    async def _load_behind(self, content: object) -> None:
        self._found_broken = None
        try:
            await self.view()
        except Problem:
            self._found_broken = content  # From now on a look is told, which is quick the second time.

    def _current_config(self) -> Config | None:
        if self._config is None:
            return None
        stamps = [_stamp(path) for path in self._config.files]
        if stamps != self._stamps and not self._config.is_current():
            return None
        self._stamps = stamps
        return self._config

    def _load(self, *, only_if_quick: bool = False) -> Config:
        self.locations = locate(self.env)
        config = load_config(self.locations, self.env, only_if_quick=only_if_quick)
        if not config.sources and (self.env.get("OPENCLAW_CONFIG_PATH") or not self.locations.state.is_dir()):
            raise Problem(
                t("I cannot find OpenClaw on this machine."),
                t("Point `OPENCLAW_STATE_DIR` at its state folder, or `OPENCLAW_CONFIG_PATH` at its config."),
                private=t("I looked for `{path}`.", path=self.locations.config),
                finding="openclaw-missing",
            )
        return config

    def _view_of(self, config: Config) -> View:
        if config is not self._config:
            self._config, self._stamps = config, None
        version, zone = self._version(), self._zone(config)
        view = self.last_good
        found = (*version, *zone)
        if (
            not view
            or view.config is not config
            or found != (view.version, view.version_source, view.zone, view.zone_source)
        ):
            named = self._overrides.user_timezone or dig(config.data, "agents", "defaults", "userTimezone")
            user_zone = (find_zone(named) if isinstance(named, str) and named else None) or zone[0]
            view = self.last_good = View(self.locations, config, *version, *zone, user_zone, self._stores)
        return view

    def _version(self) -> tuple[Version | None, str]:
        if chosen := parse_version(self._overrides.openclaw_version):
            return chosen, "setting"
        written = self._written_versions()
        reported, _, beside = self._facts.get("gateway_version").partition(" ")
        # A report holds until the files say that another release has run since.
        if reported and beside == str(written):
            return parse_version(reported), "gateway"
        in_state, in_config = written
        if in_state:
            return in_state, "state"
        if in_config:
            return in_config, "config"
        return self._package_version, "package" if self._package_version else ""

    def _written_versions(self) -> tuple[Version | None, Version | None]:
        if time.monotonic() >= self._next_look:
            self._look_at_state()
        config = self._config.data if self._config else {}
        return self._state_version, parse_version(dig(config, "meta", "lastTouchedVersion"))

    def _look_at_state(self) -> None:
        path = self.locations.state_database
        now = database_signature(path)
        if now == self._state_signature:
            return
        try:
            with read_only(path) as connection:
                sql = "select app_version from schema_meta where meta_key = 'primary'"
                self._state_version = parse_version(connection.execute(sql).fetchone())
            self._next_look = time.monotonic() + STATE_LOOK_SECONDS
        except sqlite3.Error as error:
            if "locked" in str(error):
                return
            self._state_version = None
        self._state_signature = now

    @cached_property
    def _package_version(self) -> Version | None:
        if not (command := shutil.which("openclaw", path=self.env.get("PATH", ""))):
            return None
        # npm links the command into its package, or on Windows puts a shim beside node_modules.
        for folder in (Path(command).resolve().parent, Path(command).parent / "node_modules" / "openclaw"):
            try:
                return parse_version(dig(json.loads((folder / "package.json").read_bytes()), "version"))
            except (OSError, ValueError):
                continue
        return None

    def _zone(self, config: Config) -> tuple[tzinfo, str]:
        sources = {
            "setting": self._overrides.timezone,
            "gateway": self._facts.get("gateway_zone"),
            "config": config.own_env.get("TZ"),
            "host": self.env.get("TZ"),
        }
        for source, name in sources.items():
            if name and (zone := find_zone(name)):
                return zone, source
        return self._host_zone, "host"

    @cached_property
    def _host_zone(self) -> tzinfo:
        from tzlocal import get_localzone

        try:
            return get_localzone()
        except (LookupError, ValueError):
            return UTC


def _stamp(path: Path) -> object:
    """Equal to an earlier one only if the file has surely not changed since."""
    try:
        stat = os.stat(path)
    except OSError as error:
        return error.errno
    is_settled = abs(time.time() - max(stat.st_mtime, stat.st_ctime)) > _SETTLED_SECONDS
    return (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if is_settled else object()
