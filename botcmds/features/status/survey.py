"""Every chat's next loss, pins and problems, a batch of the most recently used at a time."""

import asyncio
import heapq
from dataclasses import dataclass

from botcmds.base.durations import DAY, format_span
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text, code, join
from botcmds.core.context import Context
from botcmds.features.status.chat_names import name_chat
from botcmds.features.status.headline import describe_counted, is_at_hand, is_effectively_never
from botcmds.features.status.sight_lines import unforeseen_line
from botcmds.features.status.troubles import Trouble, describe_trouble, troubles_of
from botcmds.openclaw.channels.keys import is_chat_key
from botcmds.openclaw.view import View
from botcmds.sessions.feed import stores
from botcmds.sessions.known_chats import locate
from botcmds.sessions.next_prompt import Cause, Loss, NextPrompt, next_prompt

BATCH = 48
"""So many chats are examined for one answer, however many there are."""


@dataclass(frozen=True)
class ChatState:
    key: str
    name: Text
    outlook: Text
    loss: Loss | None
    pins: int
    troubles: list[Trouble]

    @property
    def summary(self) -> Text:
        return join(" · ", [self.outlook, t("pins: {count}", count=self.pins) if self.pins else ""])

    @property
    def problems(self) -> list[Text]:
        return [describe_trouble(trouble) for trouble in self.troubles]


@dataclass(frozen=True)
class Survey:
    chats: list[ChatState]
    """Worst first."""
    has_older: bool


async def survey(context: Context, view: View, now: int, batch: int = 0) -> Survey:
    """Raises Problem if a store cannot be read."""
    start = batch * BATCH
    keys = await asyncio.to_thread(_latest_chat_keys, view, start + BATCH + 1)
    found = [await _examine(context, view, key, now) for key in keys[start : start + BATCH]]
    chats = sorted(filter(None, found), key=lambda chat: _urgency(chat, now))
    return Survey(chats, len(keys) > start + BATCH)


def _latest_chat_keys(view: View, count: int) -> list[str]:
    found = []
    for store in stores(view):
        asked = count
        # Scheduled jobs and sub-agents have keys too, and may be most of the latest ones.
        while True:
            latest = store.recent(None, asked)
            chats = [(at, key) for at, key in latest if is_chat_key(key)]
            if len(chats) >= count or len(latest) < asked:
                break
            asked *= 8
        found.append(chats)
    return [*dict.fromkeys(key for _, key in heapq.merge(*found, reverse=True))][:count]


async def _examine(context: Context, view: View, key: str, now: int) -> ChatState | None:
    """None for a conversation that has been deleted."""
    try:
        conversation = (await locate(context.db, view, key)).conversation
        name = await asyncio.to_thread(name_chat, conversation)
    except Problem:
        return ChatState(key, code(key), Text(), None, 0, [Trouble.UNREADABLE])
    if conversation.entry is None:
        return None
    if len(view.agents()) > 1:
        name = t("{name}, with the assistant {agent}", name=name, agent=code(conversation.agent))
    prompt = await next_prompt(context, view, conversation, now)
    never = prompt.forecast and is_effectively_never(prompt.forecast)
    loss = next((loss for loss in prompt.losses if not (never and loss.cause.is_reset)), None)
    troubles = troubles_of(context.settings, view, conversation, prompt)
    return ChatState(key, name, _outlook(prompt, loss, now), loss, prompt.additions.pin_count, troubles)


def _outlook(prompt: NextPrompt, loss: Loss | None, now: int) -> Text:
    if loss is None:
        is_unknown = prompt.no_rule or prompt.conversation.doubt
        return (
            t("❔ I cannot tell what it loses next")
            if is_unknown
            else unforeseen_line(prompt) or t("♾️ No loss in sight")
        )
    if loss.messages is not None:
        return describe_counted(loss)
    span = format_span((loss.at or now) - now)
    if loss.cause is Cause.MAINTENANCE:
        if loss.is_due:
            return t("🧹 Maintenance may clear it away at any moment")
        return t("🧹 Maintenance clears it away in {span}, if nobody writes", span=span)
    return t("💤 Expired: the next message resets it") if loss.is_due else t("⏳ Resets in {span}", span=span)


def _urgency(chat: ChatState, now: int) -> tuple[int, int, int]:
    """Problems, then losses at hand or within a day, then the rest. A due reset is past helping."""
    worst, loss = min(map(list(Trouble).index, chat.troubles), default=len(Trouble)), chat.loss
    if loss is None:
        return worst, 4, 0
    if loss.is_due and loss.cause.is_reset:
        return worst, 5, -(loss.at or 0)
    if is_at_hand(loss):
        return worst, 0, loss.messages or 0
    if loss.messages is not None:
        return worst, 2, loss.messages
    return worst, 1 if (loss.at or now) - now < DAY else 3, loss.at or 0
