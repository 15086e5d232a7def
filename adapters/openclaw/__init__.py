"""The bridge: a plugin inside OpenClaw, and the loopback server that it calls."""

from collections.abc import Callable

from botcmds.core.bridge import Bridge, BridgeHost
from botcmds.core.context import Context
from botcmds.core.platforms import Check
from botcmds.openclaw.view import View

from .install import install, put_in_place, require_installable, uninstall
from .layout import is_loaded
from .limits import missing_permission
from .notes import publish_notes


class OpenClawBridge:
    """Every command loads this, so the parts that need aiohttp are imported only when they are used."""

    install = staticmethod(install)
    put_in_place = staticmethod(put_in_place)
    require_installable = staticmethod(require_installable)
    uninstall = staticmethod(uninstall)
    is_installed = staticmethod(is_loaded)
    publish_notes = staticmethod(publish_notes)

    def adds_to_prompts(self, view: View) -> bool:
        return is_loaded(view) and missing_permission(view) is None

    async def listen(self, host: BridgeHost, ready: Callable[[], None]) -> None:
        from .server import listen

        await listen(host, ready)

    async def activate(self, context: Context, seconds: float) -> Check | None:
        from .upkeep import activate

        return await activate(context, seconds)

    async def keep_current(self, context: Context) -> None:
        from .upkeep import keep_current

        await keep_current(context)

    async def check(self, context: Context) -> list[Check]:
        from .checks import check

        return await check(context)

    async def reachable(self, view: View) -> Check:
        from .checks import reachable

        return await reachable(view)


BRIDGE: Bridge = OpenClawBridge()
