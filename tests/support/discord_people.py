"""What people do on the loopback Discord: pick a command, press a button, type a message."""

import re
from dataclasses import dataclass

from tests.support.discord_gateway import Bot
from tests.support.discord_world import GUILD, PLACES, USERS, user

SUBCOMMAND, GROUP, INTEGER = 1, 2, 4
LABELS = {
    "to": "to:",
    "for": "for:",
    "replace": "replace:",
    "time": "at ",
    "pad": "pad:",
    "compact": "compact:",
    "ask": "ask:",
    "expect": "expect:",
}
"""The options whose values are announced by a word when the command is typed out."""


@dataclass
class Interaction:
    bot: Bot
    payload: dict
    original: dict | None = None
    thinking: bool = False
    expired: bool = False

    @property
    def channel_id(self):
        return self.payload["channel_id"]


def filled_in(entry, rest):
    """The options that a person would pick and fill in under `entry` to say `rest`."""
    offered = entry.get("options", [])
    if offered and offered[0]["type"] in (SUBCOMMAND, GROUP):
        word, _, after = rest.partition(" ")
        by_name = {option["name"]: option for option in offered}
        if word in by_name:
            chosen, rest = by_name[word], after
        elif not (chosen := by_name.get("show") or by_name.get("run")):
            return outdated(rest)
        return [{"type": chosen["type"], "name": chosen["name"], "options": filled_in(chosen, rest)}]
    given = []
    for option in offered:
        value = r"\d+" if option["type"] == INTEGER else ".+" if option is offered[-1] else r"\S+"
        label = LABELS.get(option["name"], "")
        if match := re.match(rf"{label}({value})(?:\s+|$)", rest, re.DOTALL):
            kind = int if option["type"] == INTEGER else str
            given.append({"type": option["type"], "name": option["name"], "value": kind(match[1])})
            rest = rest[match.end() :]
    assert not rest, f"Discord's menu has no field for {rest!r}"
    return given


def outdated(rest):
    """Words that are in no menu can come only from a client that still shows an older one."""
    word, _, after = rest.partition(" ")
    return [{"type": SUBCOMMAND, "name": word, "options": outdated(after)}] if word else []


class People:
    async def pick(self, bot, text, where="dm", who="owner", locale="en-US"):
        """Fill in the menu that the bot has registered, so that it says `text`."""
        name, _, rest = text.removeprefix("/").partition(" ")
        entry = next((command for command in bot.commands if command["name"] == name), None)
        options = filled_in(entry, rest) if entry else outdated(rest)
        data = {"id": entry["id"] if entry else self.snowflake(), "name": name, "type": 1, "options": options}
        return await self._interact(
            bot, self._channel(bot, where, who), who, type=2, data=data, locale=locale
        )

    async def press(self, bot, sent, custom_id, who="owner", locale="en-US"):
        assert custom_id in sent.buttons
        data = {"custom_id": custom_id, "component_type": 2}
        channel = self.world.channels[sent.message["channel_id"]]
        return await self._interact(bot, channel, who, type=3, data=data, message=sent.message, locale=locale)

    async def type(self, bot, text, where="dm", who="owner"):
        channel = self._channel(bot, where, who)
        message = self.new_message(user(USERS[who]), channel["id"], text)
        message["mentions"] = [bot.user] if f"<@{bot.id}>" in text else []
        inside = {"guild_id": GUILD, "member": self.world.member(USERS[who])} if where != "dm" else {}
        await bot.dispatch("MESSAGE_CREATE", message | inside)
        return message

    def _channel(self, bot, where, who):
        return self.world.dm(bot.id, USERS[who]) if where == "dm" else self.world.channels[PLACES[where]]

    async def _interact(self, bot, channel, who, **fields):
        id_, person = self.snowflake(), USERS[who]
        payload = {"id": id_, "application_id": bot.id, "token": f"interaction-token-{id_}", "version": 1}
        payload |= {
            "channel_id": channel["id"],
            "channel": channel,
            "attachment_size_limit": self.upload_limit,
        }
        if "guild_id" in channel:
            member = self.world.member(person) | {"permissions": str(self.world.permissions(person))}
            payload |= {"guild_id": GUILD, "member": member, "context": 0}
        else:
            payload |= {"user": user(person), "context": 1}
        interaction = self.interactions[payload["token"]] = Interaction(bot, payload | fields)
        await bot.dispatch("INTERACTION_CREATE", interaction.payload)
        return interaction
