"""A conversation that ended with no reset on record: removed, left in an old store, or overflowed."""

import asyncio
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress

from botcmds.base.durations import MINUTE, format_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import RECENT, Finding, Reason, Weight
from botcmds.features.why.remedies import pin_it
from botcmds.openclaw.policy.maintenance import prune_minutes
from botcmds.openclaw.stores.transcripts import Ending, Pointer, TranscriptMessage
from botcmds.openclaw.traces.turns import read_turns
from botcmds.sessions import advice
from botcmds.sessions.next_prompt import Cause
from botcmds.sessions.reset_records import SAME_RESET_WITHIN, Certainty, Reset, ResetCause, Witness, record

_RETRY_WITHIN = 30 * MINUTE
_OPENING = 3
_LIVE_KEYS = 200


def find(evidence: Evidence) -> Iterator[Finding]:
    if evidence.reset is None or evidence.reset.cause is ResetCause.UNKNOWN:
        yield from _old_store(evidence)
        yield from _removed(evidence)


def archived(evidence: Evidence) -> Iterator[Finding]:
    if evidence.entry and (at := evidence.entry.archived_at):
        line = t("OpenClaw archived it {when}. Its messages are still stored.", when=evidence.call.when(at))
        fix = t("A message here should restore it. If not, restore it in OpenClaw's web chat.")
        yield Finding(Reason.ARCHIVED, Weight.POSSIBLE, t("an archived conversation"), [line], fix)


def is_explained(evidence: Evidence) -> bool:
    return any(find(evidence))


async def record_overflow(call: Call, known: Sequence[Reset]) -> None:
    """After an overflow, older releases take a new id and leave no link to the old transcript.

    Once it is on record, the log shows it and it can be brought back.
    """
    if reset := await asyncio.to_thread(_overflow, call, known):
        with suppress(sqlite3.Error):
            record(call.context, call.conversation.key, call.conversation.room, reset)


def _overflow(call: Call, known: Sequence[Reset]) -> Reset | None:
    store, entry = call.conversation.store, call.conversation.entry
    if entry is None:
        return None
    opening = store.messages(store.current(entry), _OPENING)
    began = (opening[0].at if opening else None) or entry.updated_at
    if began <= call.now - RECENT or any(reset.at >= began - SAME_RESET_WITHIN for reset in known):
        return None
    for pointer in store.neighbours(began):
        at = None if pointer.session_id == entry.session_id else read_turns(store, pointer).overflowed_at
        if at and 0 <= began - at <= _RETRY_WITHIN and _is_from_here(call, pointer, opening):
            live = store.many([key for _, key in store.recent(None, _LIVE_KEYS)])
            if all(each.session_id != pointer.session_id for _, each in live):
                return Reset(
                    began, ResetCause.UNKNOWN, Certainty.UNKNOWN, frozenset({Witness.STORE}), None, pointer
                )
    return None


def _is_from_here(call: Call, pointer: Pointer | None, opening: Sequence[TranscriptMessage]) -> bool:
    """A transcript does not name its chat, but its first messages name their group or their writer."""
    theirs = [each for each in call.conversation.store.messages(pointer, _OPENING) if each.is_said]
    rooms = {each.room for each in theirs} - {""}
    if call.chat.is_group:
        return bool(rooms & {each.room for each in opening})
    writers = {each.sender_id for each in theirs} - {""}
    # Where OpenClaw names nobody, its chats are the owner's.
    return not rooms and (
        writers == {call.request.sender.id} or bool(theirs and not writers and call.is_owner)
    )


def _old_store(evidence: Evidence) -> Iterator[Finding]:
    call, old = evidence.call, None
    if store := call.view.superseded_store(call.conversation.agent):
        with suppress(Problem):
            old = store.get(call.conversation.key)
    if store is None or old is None or old.is_blank:
        return
    is_same = evidence.entry is not None and evidence.entry.session_id == old.session_id
    if is_same or evidence.store.messages(Pointer(old.session_id), 1):
        return
    lines = [
        t(
            "The earlier conversation, last used {when}, is still in the old store. It was not imported.",
            when=call.when(old.last_message_at),
        ),
        *([t("File: `{path}`", path=store.path)] if call.is_private else []),
    ]
    fix = t("The owner can stop the gateway, back up its state folder, and run `openclaw doctor --fix`.")
    yield Finding(Reason.OLD_STORE, Weight.LOSS, t("an upgrade of OpenClaw"), lines, fix, evidence.began)


def _removed(evidence: Evidence) -> Iterator[Finding]:
    call, store = evidence.call, evidence.store
    opening = [evidence.opening] if evidence.opening else []
    ended = evidence.reset.pointer if evidence.reset else None

    def was_this_chats(deletion: Ending) -> bool:
        if ended and deletion.pointer:
            return deletion.pointer.session_id == ended.session_id
        return deletion.is_sure or _is_from_here(call, deletion.pointer, opening)

    earlier = (each for each in store.deletions(call.conversation.key) if each.at <= evidence.began)
    if (deletion := next(filter(was_this_chats, earlier), None)) is None:
        return
    last = next((each.at for each in store.messages(deletion.pointer, 1, newest_first=True)), None)
    when, kept = call.when(deletion.at), prune_minutes(call.view.data)
    if last and deletion.at - last >= kept * MINUTE:
        lines = [
            t("The earlier conversation was removed {when}, after a long silence.", when=when),
            t("`session.maintenance` keeps a silent conversation for {span}.", span=format_minutes(kept)),
        ]
        fix = advice.keep_longer(call, (evidence.began - last) // MINUTE) or pin_it()
        title = t("OpenClaw's clean-up")
    else:
        lines = [
            t("The earlier conversation was removed {when}, by `session.maintenance` or by hand.", when=when)
        ]
        title, fix = t("a deletion of the conversation"), pin_it()
    yield Finding(Cause.MAINTENANCE, Weight.LOSS, title, lines, fix, evidence.began)
