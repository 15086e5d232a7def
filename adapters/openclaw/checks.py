"""The bridge's lines in `botcmds doctor`."""

import aiohttp

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.platforms import Check
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError
from botcmds.openclaw.view import View

from .client import call
from .layout import ban, endpoint_file, is_allowed, is_copied, plugin_folder
from .limits import missing_permission, release_limits
from .plugin_files import installed_revision, revision
from .sealing import BrokenSeal, Endpoint

_PATIENCE_SECONDS = 5


async def check(context: Context) -> list[Check]:
    view = await context.openclaw.view()
    install = t("Run `botcmds setup`.")
    if not is_copied(view.locations):
        # With a companion there is another way in.
        text = t("The bridge is not installed, so botcmds does not answer in the assistant's own chats.")
        return [Check(bool(context.settings.companions), text, install)]
    if banned := ban(view):
        return [Check(False, *banned)]
    if not is_allowed(view):
        return [Check(False, t("`plugins.allow` does not list `botcmds`."), install)]
    installed = installed_revision(plugin_folder(view.locations))
    checks = [
        Check(True, t("The bridge is installed."))
        if installed == revision(context.commands)
        else Check(False, t("The installed bridge is from another version of botcmds."), install),
        *(Check(True, limit) for limit in release_limits(view)),
    ]
    if missing := missing_permission(view):
        checks.append(Check(False, *missing))
    elif loaded := (await loaded_check(context, installed))[0]:
        checks.append(loaded)
    return [*checks, await reachable(view)]


async def loaded_check(context: Context, installed: str | None) -> tuple[Check | None, bool]:
    """None if the gateway cannot be asked; and whether it runs an earlier copy."""
    restart = t("Restart it: `openclaw gateway restart`")
    try:
        await context.gateway.version(_PATIENCE_SECONDS)
    except (GatewayError, Problem):
        return None, False
    try:
        guard = await context.gateway.call("botcmds.guard", {}, timeout=_PATIENCE_SECONDS)
    except GatewayDown:
        return None, False
    except GatewayError as error:
        return Check(
            False, t("The gateway has not loaded the bridge. {reason}", reason=error), restart
        ), False
    if guard.get("revision") != installed:
        return Check(False, t("The gateway still runs an earlier copy of the bridge."), restart), True
    return Check(True, t("The gateway has loaded the bridge.")), False


async def reachable(view: View) -> Check:
    try:
        endpoint = Endpoint.loads(endpoint_file(view.locations).read_bytes())
        await call(endpoint, "/hello", {}, _PATIENCE_SECONDS)
    except (OSError, ValueError, KeyError, aiohttp.ClientError, BrokenSeal):
        return Check(
            False, t("The bridge gets no answer from botcmds."), t("Start or restart `botcmds run`.")
        )
    return Check(True, t("botcmds answers the bridge on port {port}.", port=endpoint.port))
