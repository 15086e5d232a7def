"""Discord, on discord.py."""

from botcmds.core.platforms import Listen, OpenOutbox, Platform
from botcmds.core.settings import Section as Section


def _outbox() -> OpenOutbox:
    from .outbox import DiscordOutbox

    return DiscordOutbox


def _listener() -> Listen:
    from .listener import Companion

    return lambda host, bot, ready: Companion(host, bot, ready).listen()


PLATFORM = Platform(_outbox, _listener, sharing_harm="each would wipe the other's slash commands")
