"""Telegram's quoted window: the latest messages, which OpenClaw repeats beside each new one."""

from botcmds.base.chat import Chat
from botcmds.openclaw.config.accounts import account_config
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.view import View

QUOTED_CHARACTERS = 2000
"""A longer message loses its middle."""
_IN_DMS, _IN_GROUPS, _MOST = 10, 50, 200


def quoted_messages(view: View, chat: Chat) -> int:
    if chat.channel != "telegram" or not view.traits.quotes_transcript:
        return 0
    account = account_config(view.data, chat.channel, chat.account)
    if chat.is_group:
        choices = account.get("historyLimit"), dig(view.data, "messages", "groupChat", "historyLimit")
    else:
        choices = dig(account, "dms", chat.id, "historyLimit"), account.get("dmHistoryLimit")
    default = _IN_GROUPS if chat.is_group else _IN_DMS
    count = next((each for each in choices if isinstance(each, int)), default)
    return default if count >= 2**53 - 1 else max(0, min(count, _MOST))
