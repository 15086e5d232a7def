"""Reading everything that the next prompt depends on."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.core.context import Context, NoteKind
from botcmds.core.conversation import Conversation
from botcmds.openclaw.memory.workspace import workspace_of
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.policy.maintenance import pruned_at
from botcmds.openclaw.prompt.compaction import Fill, fill_of, is_near_the_window
from botcmds.openclaw.prompt.history import History, Rules, read_history
from botcmds.openclaw.prompt.model import Model, Runtime, context_engine, model_of
from botcmds.openclaw.prompt.quoting import chatter_since, quoted_messages
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS, Pointer
from botcmds.openclaw.view import View
from botcmds.sessions.forecast import NoRule, forecast_of
from botcmds.sessions.next_prompt.causes import Cause, Doubt, Unknown
from botcmds.sessions.next_prompt.losses import counted_losses, soonest_first, timed_losses
from botcmds.sessions.next_prompt.prompt import Additions, NextPrompt
from botcmds.sessions.next_prompt.sight import ConversationSight
from botcmds.sessions.reset_log import resets_of
from botcmds.sessions.reset_records import Reset

_RUNTIMES = {Runtime.CLI: Doubt.CLI_BACKEND, Runtime.CODEX: Doubt.CODEX, Runtime.OTHER: Doubt.OTHER_RUNTIME}
_FEWEST_BYTES_A_TOKEN = 3

log = logging.getLogger(__name__)


async def next_prompt_here(call: Call) -> NextPrompt:
    return await next_prompt(call.context, call.view, call.conversation, call.now)


async def next_prompt(
    context: Context, view: View, conversation: Conversation, now: int, *, message: str | None = None
) -> NextPrompt:
    """`message` is the next one's text, if known: a long one can set off a compaction."""
    entry, forecast, no_rule = conversation.entry, None, None
    try:
        forecast = await forecast_of(context, view, conversation, now)
    except NoRule as problem:
        no_rule = problem
    try:
        resets = await resets_of(context, view, conversation, MAX_ENDINGS, until=now)
    except Problem:
        resets = []  # The transcript cannot be read, which reading the history reports.
    model = model_of(view, conversation.agent, entry)
    agent, key, is_group = conversation.agent, conversation.key, conversation.chat.is_group
    # Each waits for a database of its own, so they run side by side.
    memory, sight = await asyncio.gather(
        asyncio.to_thread(workspace_of, view, agent, key, entry, model.runtime, is_group=is_group),
        asyncio.to_thread(_read_sight, view, conversation, model, resets, is_under_way=False),
    )

    fill = fill_of(view, model, entry, sight.history, message)
    unknowns = _unknowns(view, model, sight, fill)
    is_ours = not any(unknown.doubt in (*_RUNTIMES.values(), Doubt.CONTEXT_ENGINE) for unknown in unknowns)
    pruning = pruned_at(view.traits, view.data, conversation.key, entry) if entry else None
    losses = timed_losses(forecast, pruning, now)
    due_reset = next((loss.cause for loss in losses if loss.is_due and loss.cause.is_reset), None)
    may_lose_to = next((loss.cause for loss in losses if loss.is_due and not loss.cause.is_reset), None)
    foreseen = fill if is_ours and model.server_compacts_at is None else None
    if is_ours and not due_reset:
        losses += counted_losses(sight.history, sight.limit, foreseen)
        if fill.is_due or is_near_the_window(fill, model):
            may_lose_to = Cause.COMPACTION
    doubt = next((unknown.doubt for unknown in unknowns if unknown.hides_messages), None)
    return NextPrompt(
        conversation=replace(sight, due_reset=due_reset, may_lose_to=may_lose_to, doubt=doubt),
        memory=memory,
        additions=await _additions(context, view, conversation),
        losses=soonest_first(losses, sight.history, now),
        unknowns=(*unknowns, *([Unknown(Doubt.RULE)] if no_rule else [])),
        model=model,
        fill=foreseen,
        forecast=forecast,
        no_rule=no_rule,
    )


def conversation_in_turn(
    view: View, conversation: Conversation, resets: Sequence[Reset] = ()
) -> ConversationSight:
    """What a turn that is under way is sent. Any reset or compaction that was due is behind it by now.

    It reads a bounded part of the transcript and nothing of botcmds' own, so call it in a thread, and
    also from `Feature.prompt_notes`, where `next_prompt` would ask for those very notes.
    Without `resets`, an earlier conversation's cause is `reset-unknown`.
    """
    model = model_of(view, conversation.agent, conversation.entry)
    sight = _read_sight(view, conversation, model, resets, is_under_way=True)
    unknowns = _unknowns(view, model, sight, fill_of(view, model, conversation.entry, sight.history, ""))
    return replace(sight, doubt=next((each.doubt for each in unknowns if each.hides_messages), None))


def _read_sight(
    view: View, conversation: Conversation, model: Model, resets: Sequence[Reset], *, is_under_way: bool
) -> ConversationSight:
    store, entry, chat = conversation.store, conversation.entry, conversation.chat
    limit = history_limit(view.traits, view.data, conversation.key, chat.account)
    if entry is None:
        return ConversationSight(store, None, History(), limit, resets)
    pointer = store.current(entry)
    has_count = bool(entry.total_tokens) and not entry.is_token_count_stale
    rules = Rules(view.traits, limit, model.window, quoted_messages(view, chat), has_count, is_under_way)
    try:
        history = _history(store, pointer, rules, entry.started_at or 0, store.transcripts_signature())
    except Problem:
        history = History(is_certain=False)
    doubt = None if history.is_certain else Doubt.TRANSCRIPT
    answered_at = (history.latest[0].at if history.latest else None) or entry.last_message_at

    def count_quoted() -> int:
        return max(0, rules.quoted - chatter_since(view, chat, answered_at))

    return ConversationSight(store, pointer, history, limit, resets, doubt=doubt, count_quoted=count_quoted)


@lru_cache(maxsize=8)
def _history(store: Store, pointer: Pointer, rules: Rules, started_at: int, as_of: object) -> History:
    with store.branch(pointer) as branch:
        return read_history(branch, rules, started_at)


def _unknowns(view: View, model: Model, sight: ConversationSight, fill: Fill) -> list[Unknown]:
    unknowns = []
    if engine := context_engine(view):
        unknowns.append(Unknown(Doubt.CONTEXT_ENGINE, engine, hides_messages=True))
    if model.runtime in _RUNTIMES:
        unknowns.append(Unknown(_RUNTIMES[model.runtime], model.runtime_name, hides_messages=True))
    elif model.server_compacts_at is not None:
        # After the provider's summary the prompt is small again, so the transcript's size counts too.
        load = sight.history.load
        largest = max(fill.used or 0, load.used_bytes // _FEWEST_BYTES_A_TOKEN if load else 0)
        may_have = largest + fill.next_message >= model.server_compacts_at or (
            not load and sight.verbatim.has_more
        )
        unknowns.append(Unknown(Doubt.SERVER_COMPACTION, model.name, hides_messages=may_have))
    elif fill.threshold is None and not engine:
        unknowns.append(Unknown(Doubt.FORMULA if fill.rule is None else Doubt.WINDOW, model.name))
    if sight.doubt:
        unknowns.append(Unknown(sight.doubt, hides_messages=True))
    return unknowns


async def _additions(context: Context, view: View, conversation: Conversation) -> Additions:
    if not context.bridge.is_installed(view):
        return Additions({})
    texts = {}
    try:
        for kind, notes in context.prompt_notes.items():
            # The plugin keeps a copy of the pins. All else needs botcmds to be running.
            text = await notes(context, conversation.key, conversation.chat)
            if text and (kind is NoteKind.PINS or context.is_service_running()):
                texts[kind] = text
    except (sqlite3.Error, Problem) as error:
        log.warning("What botcmds adds to a turn cannot be read: %s", error)
    return Additions(texts)
