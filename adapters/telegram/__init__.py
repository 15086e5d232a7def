"""Telegram, on python-telegram-bot."""

from botcmds.core.platforms import Listen, OpenOutbox, Platform
from botcmds.core.settings import Section as Section


def _outbox() -> OpenOutbox:
    from .outbox import TelegramOutbox

    return TelegramOutbox


def _listener() -> Listen:
    from .listener import listen

    return listen


PLATFORM = Platform(_outbox, _listener, sharing_harm="two pollers on one token keep evicting each other")
