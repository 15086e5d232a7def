"""A loopback Discord, REST and gateway, for any number of bots.

async with DiscordServer() as discord:
    bot = discord.add_bot()  # point a client at discord.api_root with bot.token
    await discord.pick(bot, "/session status", "thread")
    reply = await bot.next_sent()
"""

import itertools
import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from tests.support.discord_gateway import DAILY_SESSIONS, Bot, converse
from tests.support.discord_people import People
from tests.support.discord_world import GUILD, World
from tests.support.loopback import LoopbackServer

DISCORD_EPOCH = 1_420_070_400_000
EPHEMERAL = 64


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object
    files: dict


@dataclass
class Sent:
    """A message, or an edit of one."""

    message: dict
    body: dict
    where: str
    files: dict = field(default_factory=dict)
    is_edit: bool = False

    @property
    def content(self):
        return self.message["content"]

    @property
    def hidden(self):
        return bool(self.message["flags"] & EPHEMERAL)

    @property
    def buttons(self):
        return [button.get("custom_id") for row in self.message["components"] for button in row["components"]]


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.status, self.body = status, {"code": code, "message": message}
        if status == 429:
            self.body["retry_after"] = 0.05


def answer(body, status=200):
    if body is None:
        return web.Response(status=204)
    # discord.py reads JSON only under this exact type, and trusts a 429 only with Via.
    headers = {"Content-Type": "application/json", "Via": "1.1 loopback"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def found(table, key, code, name):
    if key not in table:
        raise Refusal(404, code, f"Unknown {name}")
    return table[key]


class DiscordServer(LoopbackServer, People):
    def __init__(self):
        self.world = World()
        self.bots, self.interactions, self.messages = {}, {}, {}
        self.upload_limit = 10 * 2**20
        self._count = itertools.count(1)
        self._endpoints = {
            "GET /users/@me": lambda bot, call: bot.user,
            "GET /users/@me/guilds": lambda bot, call: [self.world.guild],
            "POST /users/@me/channels": lambda bot, call: self.world.dm(
                bot.id, str(call.body["recipient_id"])
            ),
            "GET (?:/oauth2)?/applications/@me": lambda bot, call: bot.application,
            "GET /gateway/bot": self._gateway,
            r"GET /applications/\d+/commands": self._commands,
            r"PUT /applications/\d+/commands": self._overwrite_commands,
            r"POST /applications/\d+/commands": self._add_command,
            f"GET /guilds/{GUILD}": lambda bot, call: self.world.guild,
            rf"GET /guilds/{GUILD}/members/(\d+)": lambda bot, call, id_: self.world.member(id_),
            r"GET /channels/(\d+)": lambda bot, call, id_: found(self.world.channels, id_, 10003, "Channel"),
            r"GET /channels/\d+/messages": lambda bot, call: [],
            r"POST /channels/(\d+)/typing": lambda bot, call, id_: None,
            r"POST /channels/(\d+)/messages": self._create,
            r"GET /channels/\d+/messages/(\d+)": lambda bot, call, id_: self._message(id_),
            r"PATCH /channels/\d+/messages/(\d+)": self._edit_in_channel,
            r"POST /interactions/\d+/([^/]+)/callback": self._callback,
            r"POST /webhooks/\d+/([^/]+)": self._follow_up,
            r"PATCH /webhooks/\d+/([^/]+)/messages/([^/]+)": self._edit_by_token,
            r"DELETE /webhooks/\d+/([^/]+)/messages/@original": self._delete_original,
        }

    @property
    def api_root(self):
        return f"{self.url}/api/v10"

    @property
    def gateway_url(self):
        return self.url.replace("http", "ws", 1)

    def add_bot(self):
        bot = Bot(self.snowflake(), self.world)
        self.bots[bot.token] = bot
        return bot

    def snowflake(self):
        return str((time.time_ns() // 10**6 - DISCORD_EPOCH) << 22 | next(self._count))

    def new_message(self, author, channel_id, content="", flags=0):
        message = {"id": self.snowflake(), "channel_id": channel_id, "author": author, "content": content}
        message |= {name: [] for name in ("attachments", "embeds", "mentions", "mention_roles", "components")}
        message |= {"timestamp": datetime.now(UTC).isoformat(), "edited_timestamp": None, "flags": flags}
        message |= {"type": 0, "tts": False, "pinned": False, "mention_everyone": False}
        self.messages[message["id"]] = message
        return message

    def routes(self):
        return [web.get("/", self._socket), web.route("*", "/api/v10{path:/.*}", self._rest)]

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await converse(socket, request.transport, self.bots, self.gateway_url)
        return socket

    async def _rest(self, request):
        body, files = None, {}
        if request.content_type == "multipart/form-data":
            form = await request.post()
            body = json.loads(form["payload_json"])
            files = {part.filename: part.file.read() for part in form.values() if hasattr(part, "filename")}
        elif request.can_read_body:
            body = await request.json()
        call = Call(request.method, request.match_info["path"], dict(request.query), body, files)
        try:
            bot = self._caller(request, call)
            bot.calls.append(call)
            for pattern, endpoint in self._endpoints.items():
                if match := re.fullmatch(pattern, f"{call.method} {call.path}"):
                    return answer(endpoint(bot, call, *match.groups()))
            raise Refusal(404, 0, "404: Not Found")
        except Refusal as refusal:
            return answer(refusal.body, refusal.status)

    def _caller(self, request, call):
        if call.path.startswith(("/interactions/", "/webhooks/")):
            return found(self.interactions, call.path.split("/")[3], 10015, "Webhook").bot
        if bot := self.bots.get(request.headers.get("Authorization", "").removeprefix("Bot ")):
            return bot
        raise Refusal(401, 0, "401: Unauthorized")

    def _gateway(self, bot, call):
        limit = {"total": DAILY_SESSIONS, "remaining": bot.sessions_left, "reset_after": 3_600_000}
        return {"url": self.gateway_url, "shards": 1, "session_start_limit": limit | {"max_concurrency": 1}}

    def _commands(self, bot, call):
        def as_discord_returns(node):
            left_out = (
                () if call.query.get("with_localizations") == "true" else ("description_localizations",)
            )
            node = {k: v for k, v in node.items() if v is not False and v != [] and k not in left_out}
            return node | (
                {"options": list(map(as_discord_returns, node["options"]))} if "options" in node else {}
            )

        return [as_discord_returns(command) for command in reversed(bot.commands)]

    def _overwrite_commands(self, bot, call):
        bot.commands = [self._registered(bot, command) for command in call.body]
        return bot.commands

    def _add_command(self, bot, call):
        bot.commands.append(self._registered(bot, call.body))
        return bot.commands[-1]

    def _registered(self, bot, command):
        added = {"id": self.snowflake(), "application_id": bot.id, "version": self.snowflake()}
        return {"type": 1, "default_member_permissions": None, **command, **added}

    def _message(self, id_):
        return found(self.messages, id_, 10008, "Message")

    def _admit(self, bot, call, body):
        if bot.faults:
            raise Refusal(bot.faults.popleft(), 0, "A planned fault")
        if len((body.get("content") or "").encode("utf-16-le")) > 2 * 2000:
            raise Refusal(400, 50035, "Invalid Form Body")
        if not any((body.get("content", "").strip(), body.get("embeds"), body.get("components"), call.files)):
            raise Refusal(400, 50006, "Cannot send an empty message")
        if any(len(content) > self.upload_limit for content in call.files.values()):
            raise Refusal(413, 40005, "Request entity too large")

    def _show(self, bot, call, body, message, *, is_edit=False):
        message |= {name: body[name] for name in ("content", "components") if name in body}
        where = self.world.where(message["channel_id"])
        bot.sent.append(Sent(dict(message), body, where, call.files, is_edit))
        return message

    def _create(self, bot, call, channel_id, body=None):
        body = call.body if body is None else body
        found(self.world.channels, channel_id, 10003, "Channel")
        self._admit(bot, call, body)
        return self._show(bot, call, body, self.new_message(bot.user, channel_id, flags=body.get("flags", 0)))

    def _edit_in_channel(self, bot, call, id_):
        if self._message(id_)["flags"] & EPHEMERAL:
            raise Refusal(404, 10008, "Unknown Message")
        self._admit(bot, call, call.body)
        return self._show(bot, call, call.body, self._message(id_), is_edit=True)

    def _callback(self, bot, call, token):
        interaction, data = self.interactions[token], call.body.get("data", {})
        if interaction.expired:
            raise Refusal(404, 10062, "Unknown interaction")
        if interaction.original:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        interaction.thinking = call.body["type"] == 5
        if interaction.thinking:
            interaction.original = self.new_message(
                bot.user, interaction.channel_id, flags=data.get("flags", 0)
            )
        else:
            interaction.original = self._create(bot, call, interaction.channel_id, data)
        if "with_response" not in call.query:
            return None
        resource = {"type": call.body["type"], "message": interaction.original}
        return {"interaction": {"id": interaction.payload["id"], "type": 2}, "resource": resource}

    def _acknowledged(self, token):
        interaction = self.interactions[token]
        if interaction.expired:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        if not interaction.original:
            raise Refusal(404, 10015, "Unknown Webhook")
        return interaction

    def _follow_up(self, bot, call, token):
        interaction = self._acknowledged(token)
        if interaction.thinking:  # Discord fills in the waiting message, and ignores the flags.
            return self._edit_by_token(bot, call, token, "@original")
        return self._create(bot, call, interaction.channel_id)

    def _edit_by_token(self, bot, call, token, id_):
        interaction = self._acknowledged(token)
        message = self._message(interaction.original["id"] if id_ == "@original" else id_)
        self._admit(bot, call, call.body)
        was_thinking, interaction.thinking = interaction.thinking, False
        return self._show(bot, call, call.body, message, is_edit=not was_thinking)

    def _delete_original(self, bot, call, token):
        interaction = self._acknowledged(token)
        del self.messages[interaction.original["id"]]
        interaction.thinking = False
