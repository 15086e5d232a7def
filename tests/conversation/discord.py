"""The conversation suite on Discord: commands are picked from the menu that the companion registered."""

import re

from botcmds.adapters.discord.interaction import PLACEHOLDER
from tests.conversation.driver import Seen
from tests.support.discord import DiscordServer
from tests.support.discord_world import CHANNEL, GUILD, THREAD, USERS

ESCAPE_OR_CODE = re.compile(r"\\([^0-9A-Za-z\s])|`([^`]+)`")
LOCALES = {"en": "en-US", "zh": "zh-CN"}
MENTION = re.compile(r"@everyone|@here|<@[!&]?\d+>")


def visible_text(content):
    return ESCAPE_OR_CODE.sub(lambda match: match[1] or match[2], content)


class DiscordDriver:
    channel = "discord"
    locale = "en"
    users = USERS

    def __init__(self):
        self.server = DiscordServer()
        self.bot, self.assistant_bot = self.server.add_bot(), self.server.add_bot()
        places = {"group": CHANNEL, "thread": THREAD}
        self.keys = {where: f"agent:main:discord:channel:{id_}" for where, id_ in places.items()}
        admitted = [id_ for who, id_ in USERS.items() if who != "stranger"]
        self.assistant = {
            "enabled": True,
            "token": self.assistant_bot.token,
            "dmPolicy": "allowlist",
            "allowFrom": [USERS["owner"]],
            "groupPolicy": "allowlist",
            "guilds": {GUILD: {"requireMention": False, "users": admitted}},
        }
        self._handshakes_before = 0

    async def __aenter__(self):
        await self.server.__aenter__()
        root = self.server.api_root
        self.env = {
            "BOTCMDS_DISCORD_TOKEN": self.bot.token,
            "BOTCMDS_DISCORD_API_ROOT": root,
            "DISCORD_API_URL": root,
        }
        return self

    async def __aexit__(self, *exc_info):
        await self.server.__aexit__(*exc_info)

    async def connected(self):
        await self.bot.handshakes.wait_for(lambda _: self.bot.is_connected, since=self._handshakes_before)

    async def say(self, text, where="dm", who="owner"):
        if text.startswith("/"):
            self._last = await self.server.pick(self.bot, text, where, who, LOCALES[self.locale])
        else:
            await self.server.type(self.bot, text, where, who)

    async def press(self, seen, command, who="owner"):
        self._last = await self.server.press(self.bot, seen.raw, command, who, LOCALES[self.locale])

    async def redeliver(self):
        await self.bot.dispatch("INTERACTION_CREATE", self._last.payload)

    async def seen(self, timeout=20):
        sent = await self.bot.next_sent(timeout)
        if sent.content == PLACEHOLDER:  # deleted as soon as it is sent
            return await self.seen(timeout)
        silenced = sent.body.get("allowed_mentions", {}).get("parse") == []
        pings = bool(MENTION.search(sent.content)) and not silenced
        text, id_ = visible_text(sent.content), sent.message["id"]
        return Seen(text, sent.where, sent.buttons, sent.files, sent.is_edit, pings, sent, id_)

    def fail_next_send(self, fault):
        self.bot.faults.append(int(fault))

    async def drop_connection(self):
        self._handshakes_before = len(self.bot.handshakes)
        self.bot.drop()
