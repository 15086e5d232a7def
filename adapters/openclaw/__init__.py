"""The bridge: a plugin inside OpenClaw, and the loopback server that it calls."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from botcmds.base.reply import Reply
from botcmds.core.platforms import Bridge, Check

from .layout import is_loaded
from .limits import missing_permission
from .notes import publish_notes

if TYPE_CHECKING:
    from botcmds.app import App


class OpenClawBridge:
    """Imports each part when it is used, as `is_installed` is on the path of every command."""

    def install(self, app: "App") -> Reply:
        from .install import install

        return install(app)

    def uninstall(self, app: "App") -> Reply:
        from .install import uninstall

        return uninstall(app)

    def is_installed(self, app: "App") -> bool:
        return is_loaded(app.openclaw.view())

    def adds_to_prompts(self, app: "App") -> bool:
        return self.is_installed(app) and missing_permission(app.openclaw.view()) is None

    def publish_notes(self, app: "App", notes: Mapping[str, str]) -> None:
        publish_notes(app.openclaw.locations, notes)

    async def listen(self, app: "App", ready: Callable[[], None]) -> None:
        from .server import listen

        await listen(app, ready)

    async def check(self, app: "App") -> list[Check]:
        from .checks import check

        return await check(app)


BRIDGE: Bridge = OpenClawBridge()
