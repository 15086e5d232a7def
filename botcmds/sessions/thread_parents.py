"""Finding the channel of a Discord thread, which its session key does not name."""

from dataclasses import replace

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.core.context import Context
from botcmds.core.platforms import PlatformError
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.accounts import accounts_of


async def place_on_discord(context: Context, chat: Chat) -> Chat:
    """`chat` is what the key says: a channel. Raises PlatformError if no bot can tell."""
    sql = (
        "select chat, thread from timeouts where channel = 'discord' and thread = ?"
        " union all select chat, thread from timeouts where channel = 'discord' and chat = ?"
    )
    if known := context.db.row(sql, chat.id, chat.id):
        return replace(chat, id=known["chat"], thread=known["thread"] if known["chat"] != chat.id else None)
    config = (await context.openclaw.view()).data
    failure = PlatformError("no Discord credentials with which to find a thread's channel")
    for account in dict.fromkeys(
        [channel_named(chat.channel).default_account(config), *accounts_of(config, "discord")]
    ):
        for way in (Way.BRIDGE, Way.COMPANION):
            try:
                if outbox := await context.messenger.outbox(replace(chat, account=account, way=way)):
                    asked = Request("", replace(chat, way=Way.BRIDGE), Sender(""))
                    return (await outbox.complete(asked)).chat
            except PlatformError as error:
                failure = error
    raise failure
