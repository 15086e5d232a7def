"""Finding the parent of a thread whose session key does not name it."""

from dataclasses import replace

from botcmds.base.chat import Chat, Way
from botcmds.core.context import Context
from botcmds.core.platforms import HiddenParents, PlatformError
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.accounts import accounts_of


async def find_parent(context: Context, chat: Chat) -> Chat:
    """`chat` is what the key says: a room of its own. Raises PlatformError if no bot can tell."""
    sql = (
        "select chat, thread from timeouts where channel = ?1 and thread = ?2"
        " union all select chat, thread from timeouts where channel = ?1 and chat = ?2"
    )
    if known := context.db.row(sql, chat.channel, chat.id):
        return replace(chat, id=known["chat"], thread=known["thread"] if known["chat"] != chat.id else None)
    config = (await context.openclaw.view(may_lag=True)).data
    accounts = [channel_named(chat.channel).default_account(config), *accounts_of(config, chat.channel)]
    failure = PlatformError(f"no credentials on {chat.channel} with which to find a thread's parent")
    for account in dict.fromkeys(accounts):
        for way in (Way.BRIDGE, Way.COMPANION):
            try:
                outbox = await context.messenger.outbox(replace(chat, account=account, way=way))
                if isinstance(outbox, HiddenParents):
                    return await outbox.locate(replace(chat, way=Way.BRIDGE))
            except PlatformError as error:
                failure = error
    raise failure
