"""Checking the whole set-up, changing nothing."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from botcmds.app import App
from botcmds.base.chat import Bot, ChatType
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Problem
from botcmds.base.text import Text, code, join
from botcmds.cli.chat_checks import chat_checks
from botcmds.cli.memory_checks import memory_checks
from botcmds.cli.service_checks import service_checks
from botcmds.core.access import how_to_add_owner, owners
from botcmds.core.platforms import Check, IdsPerApp, PlatformError
from botcmds.openclaw.channels import CHANNELS
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, accounts_of, configured_channels
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.config.secrets import assistant_bots, is_assistants
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.releases import NEWEST, version_text
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError, GatewayStarting
from botcmds.openclaw.view import View
from botcmds.sessions.describe import name_channel
from botcmds.storage.database import storage_problem

_PATIENCE_SECONDS = 20
_SOURCES = {
    "setting": gettext_noop("botcmds' settings"),
    "gateway": gettext_noop("the gateway's own report"),
    "state": gettext_noop("OpenClaw's state database"),
    "config": gettext_noop("OpenClaw's config"),
    "package": gettext_noop("the `openclaw` command on this machine"),
    "host": gettext_noop("this machine"),
}


@dataclass(frozen=True)
class Result:
    area: str
    status: str
    """`ok`; `warning`, which works but may surprise; or `failed`."""
    text: Text
    fix: Text | None = None


@dataclass
class Report:
    results: list[Result] = field(default_factory=list)
    policies: dict[tuple[str, ChatType], Policy] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return all(result.status != "failed" for result in self.results)


async def examine(app: App) -> Report:
    try:
        # The gateway goes first, as it is the best source for its own release.
        await app.context.openclaw.view()
        gateway = await gateway_check(app)
        view = await app.context.openclaw.view()
    except Problem as problem:
        return Report([_failure("config", problem), _database(app)])
    channels = _channels(app, view)
    report = Report([*_config(view), _release(view), _zone(view)])
    report.results += [
        result for agent in view.agents() for result in (_store(view, agent), _workspace(view, agent))
    ]
    report.results += [_of_check("memory", check) for check in memory_checks(view, channels)]
    report.results += [gateway, _database(app), *await _ways_in(app)]
    report.results += [result async for result in _platforms(app, view)]
    report.results += [_owner(app, view, channel) for channel in channels]
    report.results += [_of_check("chats", check) for check in await chat_checks(app.context, view)]
    if (validated := view.validated()).is_usable:
        traits = {(name, kind): validated.rule_for(name, kind) for name in channels for kind in ChatType}
        report.policies = {place: policy for place, (policy, _) in traits.items()}
        traps = {trap.text: trap for _, found in traits.values() for trap in found}
        report.results += [Result("policy", "warning", trap.text, trap.fix) for trap in traps.values()]
    return report


def _channels(app: App, view: View) -> list[str]:
    in_use = [*configured_channels(view.data), *(bot.channel for bot in app.settings.companions)]
    return list(dict.fromkeys(in_use or CHANNELS))


def _failure(area: str, problem: Problem) -> Result:
    headline, *rest = problem.lines
    return Result(area, "failed", join(" ", [headline, problem.private or ""]), join(" ", rest) or None)


def _of_check(area: str, check: Check, label: Text | str = "") -> Result:
    status = "failed" if not check.ok else "warning" if check.fix else "ok"
    return Result(
        area, status, t("{label}: {text}", label=label, text=check.text) if label else check.text, check.fix
    )


def _config(view: View) -> list[Result]:
    found = [Result("config", "failed", finding.text, finding.fix) for finding in view.validated().findings]
    if not view.config.sources:
        text = t("There is no `{path}`, so OpenClaw's defaults apply.", path=view.locations.config)
        return [Result("config", "warning", text, t("If it is elsewhere, set `OPENCLAW_CONFIG_PATH`."))]
    return found or [Result("config", "ok", code(view.locations.config))]


def _release(view: View) -> Result:
    if view.version is None:
        fix = t("Run `openclaw --version`, and set `BOTCMDS_OPENCLAW_VERSION` to what it prints.")
        return Result("release", "failed", t("I could not find out which release this is."), fix)
    text = t(
        "{value}, from {source}", value=version_text(view.version), source=t(_SOURCES[view.version_source])
    )
    if view.version > NEWEST:
        fix = t("botcmds applies the rules of {known}. Update it.", known=version_text(NEWEST))
        return Result("release", "warning", text, fix)
    return Result("release", "ok", text)


def _zone(view: View) -> Result:
    text = t("{value}, from {source}", value=view.zone, source=t(_SOURCES[view.zone_source]))
    if view.zone_source != "host":
        return Result("timezone", "ok", text)
    fix = t("If the gateway runs in another zone, as in a container, set `BOTCMDS_TIMEZONE`.")
    return Result("timezone", "warning", text, fix)


def _store(view: View, agent: str) -> Result:
    try:
        store = view.store(agent)
        count = len(store.stamps())
    except Problem as problem:
        return _failure("store", problem)
    if store.path.exists():
        return Result("store", "ok", t("`{path}`, conversations: {count}", path=store.path, count=count))
    text = t("`{path}` does not exist yet.", path=store.path)
    return Result("store", "warning", text, t("If you have talked to it before, check `OPENCLAW_STATE_DIR`."))


def _workspace(view: View, agent: str) -> Result:
    path = view.workspace(agent)
    if not path.is_dir():
        fix = t(
            "`/remember` writes there. Talk to the assistant once or, in a container, mount it at that path."
        )
        return Result("workspace", "warning", t("`{path}` does not exist yet.", path=path), fix)
    if not os.access(path, os.W_OK):
        fix = t("Run botcmds as the user that runs OpenClaw.")
        return Result("workspace", "failed", t("`{path}` is read-only for botcmds.", path=path), fix)
    return Result("workspace", "ok", code(path))


async def gateway_check(app: App) -> Result:
    try:
        version = await app.context.gateway.version(timeout=_PATIENCE_SECONDS)
    except GatewayStarting as error:
        return Result("gateway", "failed", t(str(error)), t("Wait a minute, then check again."))
    except GatewayDown as error:
        fix = t("Start it, or set `BOTCMDS_GATEWAY_URL`. Group timeouts and `/probe` need it.")
        return Result("gateway", "failed", t(str(error)), fix)
    except (GatewayError, OSError) as error:
        fix = _how_to_get_in(await app.context.openclaw.view())
        return Result("gateway", "failed", t("Refused: {reason}", reason=error), fix)
    app.context.openclaw.report(version, None)
    return Result("gateway", "ok", t("Connected to OpenClaw {version}", version=version))


def _how_to_get_in(view: View) -> Text:
    if dig(view.data, "gateway", "auth", "mode") == "trusted-proxy":
        return t(
            "Under `trusted-proxy`, a program on the gateway's machine gets in by password, never by token. "
            "Set `gateway.auth.password` in OpenClaw's config, then restart the gateway."
        )
    return t("Give botcmds the gateway's `OPENCLAW_GATEWAY_TOKEN` or `OPENCLAW_GATEWAY_PASSWORD`.")


def _database(app: App) -> Result:
    try:
        with app.context.db.transaction(durable=False):
            (verdict,) = app.context.db.rows("pragma quick_check(1)")[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)
    except sqlite3.Error as error:
        fix = _how_to_mend(error, app.context.db.path)
        return Result("database", "failed", storage_problem(error).lines[0], fix)
    return Result("database", "ok", code(app.context.db.path))


def _how_to_mend(error: sqlite3.Error, path: Path) -> Text:
    # The library has a subclass for every failure but damage.
    if type(error) is sqlite3.DatabaseError:
        return t(
            "The file is damaged. Stop botcmds, move `{path}` and the `-wal` and `-shm` files beside it "
            "elsewhere, and start botcmds again. MEMORY.md and the conversations are unharmed, but chats' "
            "own pins, timeouts and notices must be set again.",
            path=path,
        )
    if "locked" in str(error):
        return t("Close the other program that has `{path}` open.", path=path)
    if "newer botcmds" in str(error):
        return t("Upgrade botcmds.")
    return t("Check the space, owner and permissions of `{path}`.", path=path)


async def _ways_in(app: App) -> list[Result]:
    service = [_of_check("service", check) for check in service_checks(app)]
    return [*service, *(_of_check("bridge", check) for check in await app.bridge.check(app.context))]


async def _platforms(app: App, view: View) -> AsyncIterator[Result]:
    for bot in app.settings.companions:
        label = t("companion `{account}`", account=bot.account)
        if is_assistants(view, bot):
            text = t("these are the assistant's own credentials, so botcmds will not listen with them.")
            checks = [
                Check(False, text, t("Create a second bot, or use `botcmds install`, which needs none."))
            ]
        else:
            checks = await _try(app, bot)
        for check in checks:
            yield _of_check(bot.channel, check, label)
        if recognition := await _recognition(app, bot):
            yield _of_check(bot.channel, recognition, t("assistant `{account}`", account=bot.account))
    if app.bridge.is_installed(view):
        for bot in (bot for channel in CHANNELS for bot in assistant_bots(view, channel)):
            for check in await _try(app, bot):
                yield _of_check(bot.channel, check, t("assistant `{account}`", account=bot.account))


async def _recognition(app: App, companion: Bot) -> Check | None:
    """Someone who links people by hand needs no look-up."""
    assistant = await app.assistant_bot(companion.channel, companion.account)
    if assistant is None or app.settings.links.get(companion.channel) != {}:
        return None
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            outbox = await app.outbox_of(assistant)
            return await outbox.check_recognition() if isinstance(outbox, IdsPerApp) else None
    except (PlatformError, TimeoutError) as error:
        return Check(False, t("Unreachable: {reason}", reason=str(error) or t("no answer")))


async def _try(app: App, bot: Bot) -> list[Check]:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            outbox = await app.context.messenger.outbox_of(bot)
            return await outbox.check() if outbox else []
    except (PlatformError, TimeoutError) as error:
        text = t("Unreachable: {reason}", reason=str(error) or t("no answer"))
        return [Check(False, text, t("Check the network and, behind a firewall, set `proxy`."))]


def _owner(app: App, view: View, channel: str) -> Result:
    accounts = [DEFAULT_ACCOUNT, *accounts_of(view.data, channel)]
    if ids := dict.fromkeys(
        person for name in accounts for person in owners(app.settings, view, channel, name)
    ):
        return Result("owner", "ok", code(", ".join(f"{channel}:{person}" for person in ids)))
    text = t("Nobody on {channel} can change rules or write MEMORY.md.", channel=name_channel(channel))
    return Result("owner", "warning", text, how_to_add_owner(view, channel, "<id>"))
