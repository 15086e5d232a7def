"""Keeping the plugin in the gateway current, through upgrades of botcmds and of OpenClaw."""

import asyncio
import logging
import time

from botcmds.base.chat import Chat, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text
from botcmds.core.access import owners
from botcmds.core.context import Context
from botcmds.core.platforms import Check, PlatformError
from botcmds.core.scheduler import every
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, configured_channels
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError
from botcmds.openclaw.view import View
from botcmds.storage.database import Facts

from .checks import loaded_check
from .install import put_in_place
from .layout import PLUGIN_ID, is_loaded, plugin_folder
from .limits import lacks_conversation_access, missing_permission
from .plugin_files import installed_revision, revision

LOOK_SECONDS = 10
LOAD_SECONDS = 60
_RETRY_SECONDS = 0.5
_OWN_RELOAD_SECONDS = 20
"""A gateway that watches its config gets this long to load a new plugin unasked."""
_SETTLED = "bridge_settled"
"""The pair of releases for which the plugin was seen loaded, or the owner was told why not."""
_UNSETTLED = "no"

log = logging.getLogger(__name__)


async def activate(context: Context, seconds: float) -> Check | None:
    """Wait for the gateway to run the installed plugin, reloading it if need be. None without a gateway."""
    view, started = await context.openclaw.view(), time.monotonic()
    if missing := missing_permission(view):
        return Check(False, *missing)
    installed, may_reload = installed_revision(plugin_folder(view.locations)), view.traits.plugins_hot_load
    while True:
        check, is_earlier_copy = await loaded_check(context, installed)
        waited = time.monotonic() - started
        if check and check.ok:
            Facts(context.db).update({_SETTLED: _pair(context, view)})
            return check
        if check and may_reload and (is_earlier_copy or waited > _OWN_RELOAD_SECONDS):
            may_reload = False
            await _reload(context)
        elif waited >= seconds or (is_earlier_copy and not view.traits.plugins_hot_load):
            return check
        await asyncio.sleep(_RETRY_SECONDS)


async def keep_current(context: Context) -> None:
    """It acts at the start and when OpenClaw's release changes, so it never fights a newer `install`."""
    done_for: str | None = None

    async def look() -> None:
        nonlocal done_for
        view = await context.openclaw.working_view(may_lag=True)
        if view and is_loaded(view) and (pair := _pair(context, view)) != done_for:
            done_for = pair if await _catch_up(context, view, pair) else None

    await every(LOOK_SECONDS, look)


async def _catch_up(context: Context, view: View, pair: str) -> bool:
    """False while the gateway cannot be asked."""
    facts, check = Facts(context.db), None
    is_stale = installed_revision(plugin_folder(view.locations)) != revision(context.commands)
    if is_stale or lacks_conversation_access(view):
        facts.update({_SETTLED: _UNSETTLED})
        try:
            await put_in_place(context)
            log.info("bridge: updated the plugin")
        except Problem as problem:
            check = Check(False, problem.lines[0], t("Put that right, then run `botcmds setup`."))
    elif facts.get(_SETTLED) in ("", pair):
        facts.update({_SETTLED: pair})
        return True
    if (check := check or await activate(context, LOAD_SECONDS)) is None:
        return False
    # A step that stays undone must not be told again at every start.
    if not check.ok and facts.get("bridge_told") != pair:
        headline = t("After an upgrade, botcmds needs one step from you, on the machine that runs OpenClaw.")
        await _tell_owners(context, view, [headline, check.text, *filter(None, [check.fix])])
        facts.update({"bridge_told": pair, _SETTLED: pair})
    return True


def _pair(context: Context, view: View) -> str:
    return f"{revision(context.commands)} {view.version}"


async def _reload(context: Context) -> None:
    try:
        await context.gateway.call("plugins.reload", {"plugins": [{"pluginId": PLUGIN_ID}]}, LOAD_SECONDS)
    except GatewayDown:
        return  # It may be restarting, which loads the plugin too.
    except GatewayError as error:
        log.debug("bridge: the gateway did not reload the plugin: %s", error)


async def _tell_owners(context: Context, view: View, lines: list[Text]) -> None:
    log.warning("bridge: %s", " ".join(map(str, lines)))
    for channel in configured_channels(view.data):
        for person in owners(context.settings, view, channel, DEFAULT_ACCOUNT):
            try:
                await context.messenger.notify(Chat(channel, person, False, way=Way.BRIDGE), Reply(lines))
            except PlatformError as error:
                log.warning("bridge: an owner on %s could not be told: %s", channel, error)
