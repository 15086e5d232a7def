"""What differs by channel in OpenClaw. Each channel's rules are one file, and `generic` serves the rest."""

from typing import Any

from botcmds.base.chat import Chat, Sender
from botcmds.openclaw.channels.discord import Discord
from botcmds.openclaw.channels.feishu import Feishu
from botcmds.openclaw.channels.generic import Channel, Derivation
from botcmds.openclaw.channels.telegram import Telegram
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, has_plain_default, normal_id
from botcmds.openclaw.releases import ReleaseTraits

CHANNELS = {each.name: each for each in (Telegram("telegram"), Discord("discord"), Feishu("feishu"))}
CHANNEL_NICKNAMES = {nickname: name for name, each in CHANNELS.items() for nickname in each.nicknames}
CHANNEL_ALIASES = {alias: name for name, each in CHANNELS.items() for alias in each.aliases}
EXAMPLE_CHANNEL = next(iter(CHANNELS))


def channel_named(name: str) -> Channel:
    return CHANNELS.get(name) or Channel(name)


def derive(traits: ReleaseTraits, config: dict[str, Any], chat: Chat, sender: Sender) -> Derivation:
    return channel_named(chat.channel).derive(traits, config, chat, sender)


def resolve_account(config: dict[str, Any], channel: str, account: str) -> str:
    """The account meant by `account`, where `default` stands for the default one if none is so named."""
    account = normal_id(account, DEFAULT_ACCOUNT)
    is_alias = account == DEFAULT_ACCOUNT and not has_plain_default(config, channel)
    return channel_named(channel).default_account(config) if is_alias else account
