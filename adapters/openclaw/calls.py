"""What botcmds does for each call from the plugin."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from botcmds.base.chat import Chat, Request
from botcmds.base.reply import Problem, Reply
from botcmds.core.assistant_chats import for_assistant_chat
from botcmds.core.bridge import BridgeHost
from botcmds.core.parser import is_ours
from botcmds.core.patience import Unresponsive, promptly
from botcmds.core.platforms import HiddenParents, MentionedByName, Outbox, PlatformError
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.generic import Message
from botcmds.openclaw.releases import parse_version, traits_for

from .dropped import DroppedMessages
from .message import AFTER_LONG_NAME, chat_of, command_line, request_of
from .moved_groups import MovedGroups
from .responder import BridgeResponder

Payload = Mapping[str, Any]

LOOKUP_SECONDS = 1.0
"""What a turn may wait to learn a thread's parent: less than the plugin waits for the turn."""
RETRY_LOOKUP_SECONDS = 300
MESSAGE_NOTES_SECONDS = 1.0
"""Less than the plugin waits, or it would take botcmds for hung."""

log = logging.getLogger(__name__)


class Calls:
    def __init__(self, host: BridgeHost) -> None:
        context = host.context
        self._host, self._context = host, context
        self._moved_groups = MovedGroups(context)
        self._dropped = DroppedMessages(context)
        self._unanswered: dict[Chat, tuple[float, asyncio.Task[Chat | None]]] = {}
        """Look-ups of a parent that failed or are under way, with their start. The outbox keeps answers."""
        self.by_path: dict[str, Callable[[Payload], Awaitable[Payload]]] = {
            "/hello": self._hello,
            "/claim": self._claim,
            "/command": self._command,
            "/aborted": self._dropped.note_abort,
            "/notes": self._notes,
            "/message-notes": self._message_notes,
            "/session-end": self._session_end,
        }

    def note_gateway(self, payload: Payload) -> None:
        if gateway := payload.get("gateway"):
            self._context.openclaw.report(gateway.get("version"), gateway.get("zone"))
            self._context.messenger.gateway_env = payload.get("proxyEnv", {})

    async def _hello(self, payload: Payload) -> Payload:
        return {}

    async def _claim(self, payload: Payload) -> Payload:
        text = payload["text"]
        if (named := AFTER_LONG_NAME.match(text)) and not self._is_ours(text):
            asking = self._context.scheduler.spawn(self._own_name(chat_of(payload)))
            await asyncio.wait([asking], timeout=LOOKUP_SECONDS)
            if asking.done() and asking.result() == named[1]:
                return {"ours": self._is_ours(rest := text[named.end() :]), "text": rest}
        return {"ours": self._is_ours(text)}

    def _is_ours(self, text: str) -> bool:
        return is_ours(self._host.commands, command_line(text))

    async def _own_name(self, chat: Chat) -> str | None:
        outbox = await self._outbox(chat)
        try:
            return await outbox.own_name() if isinstance(outbox, MentionedByName) else None
        except PlatformError as error:
            _log_unanswered(chat, error)
            return None

    async def _command(self, payload: Payload) -> Payload:
        message = payload["message"]
        request = request_of(message)
        database = self._context.openclaw.locations.state_database
        request = channel_named(request.chat.channel).with_details(request, database)
        self._dropped.look_behind(request)
        await self._follow_move(request.chat)
        platform, is_reachable = None, True
        if outbox := await self._outbox(request.chat):
            try:
                request = await promptly(outbox.complete(request))
            except PlatformError as error:
                _log_unanswered(request.chat, error)
                is_reachable = not isinstance(error, Unresponsive)
            platform = outbox.responder(request.chat, _reply_to(request))
        if request.event_id is None:
            # Its time is all by which such a command can be paired with a companion's copy.
            request = replace(request, event_id=secrets.token_hex(8), sent_at=self._context.clock())
        release = parse_version(payload.get("gateway", {}).get("version"))
        can_be_silent = not message.get("registered") or bool(release and traits_for(release).silent_commands)
        fit = partial(self._fitted, request.chat)
        responder = BridgeResponder(platform, fit, must_return_text=not (can_be_silent and is_reachable))
        await self._host.serve(request, responder)
        return {"text": responder.finish_call()}

    def _fitted(self, chat: Chat, reply: Reply) -> Reply:
        return for_assistant_chat(reply, chat, self._context.openclaw.last_good)

    async def _notes(self, payload: Payload) -> Payload:
        chat = await self._chat_of_turn(payload["message"]) if payload.get("message") else None
        key = payload["sessionKey"]
        answer = {"text": await self._host.notes_for_turn(key, chat)}
        return {**answer, "wantsMessage": True} if self._host.wants_message(key) else answer

    async def _message_notes(self, payload: Payload) -> Payload:
        async def write() -> str:
            chat = await self._chat_of_turn(payload["message"]) if payload.get("message") else None
            return await self._host.notes_for_message(payload["sessionKey"], chat, payload["asked"])

        # Late work is left to finish: what it has read then serves the next turn.
        writing = self._context.scheduler.spawn(write())
        await asyncio.wait([writing], timeout=MESSAGE_NOTES_SECONDS)
        return {"text": writing.result() if writing.done() else ""}

    async def _session_end(self, payload: Payload) -> Payload:
        event = payload["event"]
        reason = event.get("reason", "unknown")
        await self._host.session_ended(
            payload["sessionKey"], reason, payload["at"], str(event.get("sessionId") or "")
        )
        return {}

    async def _follow_move(self, chat: Chat) -> None:
        if self._moved_groups.is_new(chat):
            await self._moved_groups.follow(chat, await self._outbox(chat), LOOKUP_SECONDS)

    async def _chat_of_turn(self, message: Message) -> Chat | None:
        chat = chat_of(message)
        await self._follow_move(chat)
        if not (chat.is_group and channel_named(chat.channel).thread_key_hides_parent):
            return chat
        # No hook names a thread's parent, so the platform is asked.
        now = time.monotonic()
        self._unanswered = {c: u for c, u in self._unanswered.items() if now - u[0] < RETRY_LOOKUP_SECONDS}
        if chat not in self._unanswered:
            self._unanswered[chat] = now, self._context.scheduler.spawn(self._look_up(chat))
        began, lookup = self._unanswered[chat]
        await asyncio.wait([lookup], timeout=max(began + LOOKUP_SECONDS - now, 0))
        found = lookup.result() if lookup.done() else None
        # A thread must not be taken for a channel of its own.
        return found or (None if message.get("threadId") else chat)

    async def _look_up(self, chat: Chat) -> Chat | None:
        outbox = await self._outbox(chat)
        if not isinstance(outbox, HiddenParents):
            return None
        try:
            found = await outbox.locate(chat)
        except PlatformError as error:
            _log_unanswered(chat, error)
            return None
        self._unanswered.pop(chat, None)
        return found

    async def _outbox(self, chat: Chat) -> Outbox | None:
        try:
            return await self._context.messenger.outbox(chat)
        except (Problem, PlatformError) as error:
            log.warning("The assistant's %s credentials are of no use: %s", chat.channel, error)
            return None


def _log_unanswered(chat: Chat, error: PlatformError) -> None:
    log.warning("Going on with what OpenClaw said of this %s message: %s", chat.channel, error)


def _reply_to(request: Request) -> str | None:
    """A pressed button has an id but no time, and is no message to reply to."""
    return request.event_id if request.sent_at else None
