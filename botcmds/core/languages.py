"""The language of each person and chat, which a button or a bare command does not show by itself."""

import asyncio
import logging
import sqlite3

from botcmds.base.chat import Request, Way
from botcmds.base.durations import DAY
from botcmds.base.i18n import language_of, language_written
from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.core.context import Context

_MESSAGES_READ = 8
_TYPED_HOLDS_FOR = 30 * DAY
_OVERHEARD_HOLDS_FOR = DAY
"""After that the conversation is read again."""

log = logging.getLogger(__name__)


def known_language(context: Context, request: Request) -> str | None:
    """By what is typed now, else the person's, their app's or the chat's. The shell's is never kept."""
    typed, locale = language_written(request.text), language_of(request.locale)
    if request.chat.way is Way.SHELL:
        return locale or typed
    if typed:
        return typed
    person, chat = (_stored(context, request, subject) for subject in _subjects(request))
    return (person["language"] if person else None) or locale or (chat["language"] if chat else None)


async def learn_language(call: Call) -> str | None:
    """The same, for someone who is admitted: it keeps what it finds, and also reads their conversation."""
    context, request = call.context, call.request
    if request.chat.way is not Way.SHELL:
        typed, stored = language_written(request.text), _stored(context, request, _subjects(request)[0])
        holds_for = _TYPED_HOLDS_FOR if stored and stored["is_typed"] else _OVERHEARD_HOLDS_FOR
        if typed:
            _keep(call, typed, is_typed=True)
        elif (stored is None or call.now - stored["learned_at"] > holds_for) and (
            heard := await _overheard(call)
        ):
            _keep(call, heard, is_typed=False)
            return heard
    return known_language(context, request)


def prune(context: Context, now: int) -> None:
    context.db["languages"].delete_where("learned_at < ?", [now - context.settings.retention_days * DAY])


def _subjects(request: Request) -> tuple[str, str]:
    return f"person {request.sender.id}", f"chat {request.chat.id}"


async def _overheard(call: Call) -> str | None:
    try:
        store, entry = call.conversation.store, call.conversation.entry
        pointer = store.current(entry) if entry else None
        said = await asyncio.to_thread(store.messages, pointer, _MESSAGES_READ, newest_first=True)
    except Problem:
        return None  # The command itself says what is wrong, if it needs the conversation.
    own = (
        each.text[:500] for each in said if each.is_said and each.sender_id in ("", call.request.sender.id)
    )
    return language_written(" ".join(own))


def _stored(context: Context, request: Request, subject: str) -> sqlite3.Row | None:
    try:
        return context.db.row(
            "select * from languages where (channel, subject) = (?, ?)", request.chat.channel, subject
        )
    except sqlite3.Error as error:
        log.debug("A language could not be read: %s", error)
        return None


def _keep(call: Call, language: str, *, is_typed: bool) -> None:
    values = {
        "channel": call.chat.channel,
        "language": language,
        "is_typed": is_typed,
        "learned_at": call.now,
    }
    try:
        for subject in _subjects(call.request):
            call.context.db.insert("languages", {**values, "subject": subject}, replace=True)
    except sqlite3.Error as error:
        log.debug("A language could not be kept: %s", error)
