"""/session resume: hand what the assistant has lost back to it."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from botcmds.base.chat import Role
from botcmds.base.durations import DAY
from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Problem, Reply
from botcmds.base.spelling import OFF, fold
from botcmds.base.text import excerpt
from botcmds.core import confirm
from botcmds.core.call import Call
from botcmds.features.resume import replies
from botcmds.features.resume.delivery import has_company, require_delivery, rows_for_turn
from botcmds.features.resume.earlier import Earlier, earlier_conversations, gone
from botcmds.features.resume.exchange import AFTER, BEFORE, part_for
from botcmds.features.resume.recap import recap_of
from botcmds.features.resume.restored import Restored, lasting_parts, read_parts
from botcmds.features.resume.store import Kind, Part, drop, keep, rows_of, with_parts
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS
from botcmds.sessions.forecast import NoRule, forecast_here
from botcmds.sessions.next_prompt import next_prompt_here
from botcmds.sessions.reset_log import resets_here
from botcmds.sessions.search.past import open_past
from botcmds.sessions.search.rights import reader_of

_LIST = ("list", "列表")
_NUMBER = re.compile(r"[#第]?([1-9][0-9]{0,5})[个段次]?")


class Action(Enum):
    LATEST = auto()
    NUMBERED = auto()
    HIT = auto()
    LIST = auto()
    OFF = auto()


@dataclass(frozen=True)
class Wish:
    action: Action
    number: int = 1
    ref: str = ""


def read_wish(call: Call) -> Wish:
    typed = fold(call.arguments).rstrip(".。")
    if not typed:
        return Wish(Action.LATEST)
    if typed in (*OFF, *_LIST):
        return Wish(Action.OFF if typed in OFF else Action.LIST)
    if number := _NUMBER.fullmatch(with_digits(typed)):
        return Wish(Action.NUMBERED, int(number[1]))
    if typed.startswith("at "):
        return Wish(Action.HIT, ref=typed.removeprefix("at "))
    raise call.misuse(
        t(
            "`{typed}` is not the number of a conversation, `list` or `off`.",
            typed=excerpt(call.arguments, 40),
        )
    )


async def resume(call: Call, wish: Wish) -> Reply:
    if wish.action is Action.HIT:
        return await _bring_hit(call, wish.ref)
    if wish.action is Action.OFF:
        return await _stop(call)
    await call.require(Role.ADMIN)
    require_delivery(call)
    resets, is_expired = await resets_here(call, MAX_ENDINGS), await _is_expired(call)
    earlier = await asyncio.to_thread(earlier_conversations, call.conversation, resets, is_expired=is_expired)
    if wish.action is Action.LIST:
        return replies.listing(call, earlier)
    dropped = await _dropped_part(call) if wish.action is Action.LATEST and not is_expired else None
    chosen = _fresh_loss(call, earlier) if dropped else _numbered(earlier, wish.number)
    parts = [
        *([Part(Kind.CONVERSATION, chosen.usable_pointer())] if chosen else []),
        *filter(None, [dropped]),
    ]
    restored = await _preview(call, parts)
    if not restored.recaps:
        raise gone()
    if chosen and chosen.ended_by and chosen.on_purpose and call.confirmed != {"at": chosen.ended_by.at}:
        return confirm.ask(
            call, replies.question(call, chosen, chosen.on_purpose, earlier), {"at": chosen.ended_by.at}
        )
    keep(call, parts, resets[0] if resets else None, awaits_reset=is_expired)
    return replies.resumed(call, restored, chosen, earlier)


async def _bring_hit(call: Call, ref: str) -> Reply:
    require_delivery(call)
    context, conversation = call.context, call.conversation
    past = await open_past(context, call.view, conversation, reader := await reader_of(call))
    around = await asyncio.to_thread(past.around, ref, BEFORE, AFTER)
    if not around and reader.reads_other_chats:
        past = await open_past(context, call.view, conversation, reader, everywhere=True)
        around = await asyncio.to_thread(past.around, ref, BEFORE, AFTER)
    if around and around[0].key != conversation.key and has_company(context, call.view, conversation):
        raise Problem(
            t("That was said in another chat, and other people share this conversation with you."),
            t("Use `/recall` in the chat where it was said, and bring it back there."),
            finding="shared-conversation",
        )
    parts = [part_for(ref, around)] if around else []
    if ref not in (restored := await _preview(call, parts)).exchanges:
        raise Problem(
            t("I cannot find that message here: it is gone, or it is not for this chat."),
            t("Look for it again with `/recall`."),
            finding="hit-not-found",
        )
    latest = next(iter(await resets_here(call, 1)), None)
    keep(call, parts, latest, awaits_reset=await _is_expired(call))
    return replies.hit_restored(call, restored, restored.exchanges[ref])


async def _stop(call: Call) -> Reply:
    """A member can take back only what a member can bring."""
    context = call.context
    rows = rows_for_turn(context, call.view, rows_of(context.db, call.conversation.key), call.chat)
    parts = await lasting_parts(context, call.view, call.conversation, rows)
    if any(part.kind is not Kind.EXCHANGE for part in parts):
        await call.require(Role.ADMIN)
    for row in rows:
        drop(context.db, row)
    if not parts:
        return Reply([t("Nothing is brought back in this chat.")])
    return Reply(
        [t("✅ From your next message, the assistant no longer gets what was brought back")], change="off"
    )


async def _preview(call: Call, added: Sequence[Part]) -> Restored:
    """All that this chat's turns would get with those added."""
    context = call.context
    rows = rows_for_turn(context, call.view, rows_of(context.db, call.conversation.key), call.chat)
    parts = with_parts(await lasting_parts(context, call.view, call.conversation, rows), added)
    return await asyncio.to_thread(read_parts, call.view, call.conversation, parts)


async def _is_expired(call: Call) -> bool:
    """A reset waits for the next message, so what the user takes for over may still be current."""
    with suppress(NoRule):
        return (await forecast_here(call)).is_over
    return False


async def _dropped_part(call: Call) -> Part | None:
    """The current conversation, up to where the assistant still sees it."""
    sight = (await next_prompt_here(call)).conversation
    history, pointer = sight.history, sight.pointer
    end = max(history.kept_from, history.loaded_from, history.limited_from)
    if pointer is None or sight.cut_by is None or end <= history.reset_position:
        return None
    if await asyncio.to_thread(recap_of, sight.store, dropped := replace(pointer, end=end)):
        return Part(Kind.DROPPED, dropped)
    # A compaction can begin a new transcript, and leave what it took in the one before.
    past = await open_past(call.context, call.view, call.conversation, await reader_of(call))
    opening = await asyncio.to_thread(past.current, slice(1))
    moved = (said.pointer for said in opening if said.pointer.session_id != pointer.session_id)
    return next((Part(Kind.DROPPED, each) for each in moved), None)


def _fresh_loss(call: Call, earlier: Sequence[Earlier]) -> Earlier | None:
    """The previous conversation, if a timer has only just taken it."""
    for previous in earlier[:1]:
        if (
            previous.first
            and not previous.on_purpose
            and previous.ended_by
            and previous.ended_by.at > call.now - DAY
        ):
            return previous
    return None


def _numbered(earlier: Sequence[Earlier], number: int) -> Earlier:
    if not earlier:
        raise replies.nothing_earlier()
    if number > len(earlier):
        raise Problem(
            t("This chat has no earlier conversation number {number}.", number=number),
            t("`/session resume list` shows those that it has."),
            finding="nothing-to-resume",
        )
    return earlier[number - 1]
