"""Where Feishu's own plugin, `@larksuite/openclaw-lark`, departs from OpenClaw's. Both are `feishu`."""

from typing import Any

from botcmds.base.chat import Chat, Sender
from botcmds.openclaw.channels.generic import Block
from botcmds.openclaw.config.accounts import accounts_of
from botcmds.openclaw.config.load import dig, items, section

PLUGIN_ID = "openclaw-lark"


def is_in_use(config: Block) -> bool:
    entry = dig(config, "plugins", "entries", PLUGIN_ID)
    is_denied = PLUGIN_ID in items(config, "plugins", "deny")
    return isinstance(entry, dict) and entry.get("enabled") is not False and not is_denied


def account_rules(config: Block, name: str) -> Block:
    """An account's blocks, such as `groups`, add to the channel's."""
    merged = dict(section(config, "channels", "feishu"))
    for key, value in accounts_of(config, "feishu").get(name, {}).items():
        merged[key] = {**section(merged, key), **value} if isinstance(value, dict) else value
    return merged


def topic_of(chat: Chat) -> str | None:
    """A quote outside any topic has only a message's id, which does not count."""
    ids = (chat.thread, chat.thread_alias) if chat.is_group else ()
    return next((each for each in ids if each and each.startswith("omt_")), None)


def lists(entries: list[Any], sender: Sender) -> bool:
    """It takes no prefix, and no id but the open_id."""
    return any(str(entry).strip().lower() in ("*", sender.id.lower()) for entry in entries)


def admits_to_group(account: Block, chat: Chat, sender: Sender) -> bool:
    """`groups` lists the chats and `groupAllowFrom` the senders, though a chat's id there still admits it."""
    listed = [str(entry) for entry in items(account, "groupAllowFrom")]
    senders = [entry for entry in listed if not entry.startswith("oc_")]
    groups = {name.lower(): section(block) for name, block in section(account, "groups").items()}
    own, general, policy = groups.get(chat.id.lower()), groups.get("*", {}), account.get("groupPolicy")
    is_open = (own is not None or "*" in groups) if groups else (policy != "allowlist" or bool(senders))
    if {**general, **(own or {})}.get("enabled") is False:
        return False
    if policy == "disabled" or not is_open:
        if chat.id.lower() not in (entry.lower() for entry in listed if entry.startswith("oc_")):
            return False
        if not (senders or items(own, "allowFrom") or dig(own, "groupPolicy")):
            return True
    policy = dig(own, "groupPolicy") or general.get("groupPolicy") or policy or "open"
    senders += items(general if own is None else own, "allowFrom")
    return policy == "open" or (policy != "disabled" and lists(senders, sender))
