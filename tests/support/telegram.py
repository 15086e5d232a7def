"""A loopback Telegram Bot API for any number of bots.

async with TelegramServer() as telegram:
    bot = telegram.add_bot("companion_bot")  # point a client at telegram.url with bot.token
    telegram.say("/session status", topic(42), to=bot)
    reply = await bot.next_sent()
"""

import asyncio
import contextlib
import itertools
import json
import re
from collections import defaultdict, deque
from dataclasses import replace

from aiohttp import web

from tests.support.loopback import Log, LoopbackServer
from tests.support.telegram_types import (
    GENERAL,
    USER,
    Call,
    Chat,
    Upload,
    User,
    command_entities,
    dm,
    general,
    group,
    supergroup,
    topic,
    utf16_length,
    visible_text,
)

__all__ = ["USER", "Bot", "Chat", "TelegramServer", "User", "dm", "general", "group", "supergroup", "topic"]

TEXT_FIELDS = {"text", "caption", "callback_query_id", "description", "short_description", "name"}
ACKNOWLEDGED = {
    *("answerCallbackQuery", "deleteMessage", "deleteMyCommands", "deleteWebhook", "sendChatAction"),
    *("sendMessageDraft", "setChatMenuButton", "setMessageReaction", "setMyCommands"),
}
ADMIN_RIGHTS = (
    *("be_edited", "manage_chat", "delete_messages", "manage_video_chats", "restrict_members"),
    *("promote_members", "change_info", "invite_users", "post_stories", "edit_stories", "delete_stories"),
)
GIFT_TYPES = (
    *("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels"),
)
STRAY_MARKUP = re.compile(r"<(?!/?(b|strong|i|em|u|ins|s|strike|del|a|code|pre|blockquote|span|tg-\w+)[\s>])")


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        super().__init__(description)
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def bad_request(reason):
    return Refusal(400, f"Bad Request: {reason}")


class Bot:
    """One token: the updates waiting for it, every call it made, and the messages it got through."""

    def __init__(self, bot_id, username):
        self.user = User(bot_id, username, None, username, is_bot=True)
        self.token = f"{bot_id}:{username.ljust(35, 'x')}"
        self.calls = Log()
        self.sent = Log()
        self.updates = Log()
        self.confirmed = 0
        self.faults = defaultdict(deque)
        self._read = 0

    async def next_sent(self, timeout=60):
        """The oldest message, edit or document that this method has not yet returned."""
        call = await self.sent.wait_for(since=self._read, timeout=timeout)
        self._read += 1
        return call

    async def called(self, method, *, since=0, timeout=60):
        """Wait for a call; `called("getUpdates")` means that the bot is listening."""
        return await self.calls.wait_for(lambda call: call.method == method, since=since, timeout=timeout)

    def fail(self, method, status, description="Injected failure", *, times=1, **parameters):
        """Refuse the next calls, as in `fail("sendMessage", 429, retry_after=1)`."""
        self.faults[method].extend(Refusal(status, description, **parameters) for _ in range(times))

    def drop(self, method, *, times=1):
        """Close the socket on the next calls without acting on them."""
        self.faults[method].extend(ConnectionResetError("dropped") for _ in range(times))

    def deliver(self, **update):
        self.updates.append({"update_id": len(self.updates) + 1, **update})


class TelegramServer(LoopbackServer):
    def __init__(self):
        self.bots = {}  # by token: remove one to revoke it
        self.statuses = defaultdict(dict)  # chat id -> user id -> "creator", "administrator", "left"...
        self.messages = {}  # by message id
        self._chats = {}
        self._ids = itertools.count(1)

    def add_bot(self, username="companion_bot"):
        bot = Bot(7_000_000 + next(self._ids), username)
        self.bots[bot.token] = bot
        return bot

    def promote(self, user, chat, status="administrator"):
        self.statuses[chat.id][user.id] = status

    def say(self, text, chat=None, *, user=USER, to=None, reply_to=None, **fields):
        """Have `user` write in `chat` (their DM by default) to a bot or list of bots (all by default)."""
        chat = chat or dm(user)
        self._chats[chat.id] = chat
        if entities := command_entities(text):
            fields.setdefault("entities", entities)
        if reply_to:
            fields["reply_to_message"] = reply_to
            if chat.type == "supergroup" and chat.topic is None:
                fields["message_thread_id"] = reply_to["message_id"]
        message = self._post(chat, user, text=text, **fields)
        for bot in [to] if isinstance(to, Bot) else to or self.bots.values():
            bot.deliver(message=message)
        return message

    def press(self, sent, label, *, user=USER):
        """Press a button under the message that the call `sent` made; returns the query's id."""
        query = {
            "id": str(next(self._ids)),
            "from": user.as_json(),
            "message": sent.result,
            "chat_instance": str(sent.result["chat"]["id"]),
            "data": sent.buttons[label],
        }
        self.bots[sent.token].deliver(callback_query=query)
        return query["id"]

    def routes(self):
        return [web.route("*", "/bot{token}/{method}", self._serve)]

    async def _serve(self, request):
        bot = self.bots.get(request.match_info["token"])
        if bot is None:
            return web.json_response(Refusal(401, "Unauthorized").body, status=401)
        call = Call(bot.token, request.match_info["method"], await read_params(request))
        bot.calls.append(call)
        try:
            if bot.faults[call.method]:
                raise bot.faults[call.method].popleft()
            call.result = await self._perform(bot, call)
        except Refusal as refusal:
            call.error = str(refusal)
            return web.json_response(refusal.body, status=refusal.status)
        except ConnectionResetError as drop:
            call.error = str(drop)
            request.transport.abort()
            return web.Response()
        if call.method in ("sendMessage", "sendDocument", "editMessageText"):
            bot.sent.append(call)
        return web.json_response({"ok": True, "result": call.result})

    async def _perform(self, bot, call):
        params = call.params
        match call.method:
            case "getUpdates":
                return await poll(bot, params)
            case "getMe":
                return bot.user.as_json() | {"can_join_groups": True, "can_read_all_group_messages": True}
            case "sendMessage":
                return self._send(bot, params, text=checked_text(params))
            case "sendDocument":
                return self._send(bot, params, **document_fields(params))
            case "editMessageText":
                return self._edit(params, text=checked_text(params))
            case "editMessageReplyMarkup":
                return self._edit(params)
            case "getChat":
                return self._chat(params).as_json() | {
                    "accent_color_id": 0,
                    "max_reaction_count": 11,
                    "accepted_gift_types": dict.fromkeys(GIFT_TYPES, False),
                }
            case "getChatMember":
                return self._member(int(params["chat_id"]), int(params["user_id"]))
            case "getChatAdministrators":
                chat_id = int(params["chat_id"])
                members = [self._member(chat_id, user_id) for user_id in self.statuses[chat_id]]
                return [member for member in members if member["status"] in ("creator", "administrator")]
            case "getWebhookInfo":
                return {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
            case "getMyCommands":
                return []
            case method if method in ACKNOWLEDGED:
                return True
        raise Refusal(404, "Not Found")

    def _chat(self, params):
        chat_id = int(params["chat_id"])
        return self._chats.get(chat_id) or Chat(chat_id, "private" if chat_id > 0 else "supergroup")

    def _member(self, chat_id, user_id):
        status = self.statuses[chat_id].get(user_id, "member")
        member = {"status": status, "user": User(user_id).as_json()}
        if status in ("creator", "administrator"):
            member["is_anonymous"] = False
        if status == "administrator":
            member |= {f"can_{right}": True for right in ADMIN_RIGHTS}
        if status == "kicked":
            member["until_date"] = 0
        return member

    def _post(self, chat, sender, **content):
        message = chat.message(next(self._ids), sender, **content)
        self.messages[message["message_id"]] = message
        return message

    def _send(self, bot, params, **content):
        chat, thread = self._chat(params), params.get("message_thread_id")
        if thread == GENERAL:
            raise bad_request("message thread not found")
        # A reply lands in the topic of the message that it answers.
        answered = params.get("reply_parameters", {}).get("message_id", params.get("reply_to_message_id"))
        if thread is None and self.messages.get(answered, {}).get("is_topic_message"):
            thread = self.messages[answered]["message_thread_id"]
        chat = replace(chat, topic=thread or (chat.topic and GENERAL))
        return self._post(chat, bot.user, **content, **checked_markup(params))

    def _edit(self, params, **content):
        before = self.messages.get(params["message_id"])
        if before is None:
            raise bad_request("message to edit not found")
        after = {name: value for name, value in before.items() if name != "reply_markup"}
        after |= content | checked_markup(params)
        if after == before:
            raise bad_request("message is not modified")
        self.messages[params["message_id"]] = after
        return after


async def read_params(request):
    if request.content_type == "application/json":
        return await request.json() if request.body_exists else {}
    params = {}
    for name, value in {**request.query, **await request.post()}.items():
        if isinstance(value, web.FileField):
            with value.file:
                value = Upload(value.filename, value.file.read())
        elif name not in TEXT_FIELDS:
            with contextlib.suppress(ValueError):
                value = json.loads(value)
        params[name] = value
    return params


async def poll(bot, params):
    offset = params.get("offset") or 0
    first = len(bot.updates) + offset if offset < 0 else min(offset - 1, len(bot.updates))
    bot.confirmed = max(bot.confirmed, first)
    with contextlib.suppress(asyncio.TimeoutError):
        await bot.updates.wait_for(since=bot.confirmed, timeout=params.get("timeout", 0))
    return bot.updates[bot.confirmed : bot.confirmed + params.get("limit", 100)]


def checked_text(params):
    if params.get("parse_mode") == "HTML" and STRAY_MARKUP.search(params.get("text", "")):
        raise bad_request("can't parse entities: Unsupported start tag")
    text = visible_text(params)
    if not text.strip():
        raise bad_request("message text is empty")
    if utf16_length(text) > 4096:
        raise bad_request("message is too long")
    return text


def checked_markup(params):
    markup = params.get("reply_markup")
    for row in (markup or {}).get("inline_keyboard", []):
        if any(len(button.get("callback_data", "").encode()) > 64 for button in row):
            raise bad_request("BUTTON_DATA_INVALID")
    return {"reply_markup": markup} if markup else {}


def document_fields(params):
    upload, caption = params["document"], visible_text(params)
    if isinstance(upload, str):
        upload = params["document"] = params[upload.removeprefix("attach://")]
    if not upload.content:
        raise bad_request("file must be non-empty")
    if utf16_length(caption) > 1024:
        raise bad_request("message caption is too long")
    document = {"file_id": upload.name, "file_unique_id": upload.name, "file_name": upload.name}
    return {"document": document, **({"caption": caption} if caption else {})}
