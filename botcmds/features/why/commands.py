"""/session why: why the assistant forgot, from the evidence and with no model call."""

import asyncio
from contextlib import suppress

from botcmds.base.i18n import t
from botcmds.base.reply import Button, Reply
from botcmds.base.text import Text, plain
from botcmds.core.call import Call
from botcmds.features.why.causes import RECENT, Cause, Evidence, can_resume, losses
from botcmds.features.why.gaps import memory_gap, other_conversation
from botcmds.features.why.overdue import overdue_reset
from botcmds.openclaw.memory.files import MemoryFile, find_memory
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS
from botcmds.sessions.describe_resets import reset_data
from botcmds.sessions.forecast import Forecast, NoRule, forecast_here
from botcmds.sessions.memory_warnings import risks_here
from botcmds.sessions.reset_log import resets_here
from botcmds.sessions.reset_records import TIMED, Reset


async def why(call: Call) -> Reply:
    reset = next((reset for reset in await resets_here(call, MAX_ENDINGS) if not reset.is_empty), None)
    memory = await asyncio.to_thread(find_memory, call.view, call.conversation.agent)
    forecast = None
    with suppress(NoRule):  # Status and policy say what is wrong with the rules.
        forecast = await forecast_here(call)
    likely, unlikely, overdue = await asyncio.to_thread(_weigh, call, reset, memory, forecast)
    if likely:
        lines = _block(t("🔎 Most likely: {cause}", cause=likely[0].title), likely[0])
    else:
        lines = [
            t("🔎 Nothing recent explains it") if unlikely else t("🔎 Nothing that I can see explains it")
        ]
        lines += _beginning(call) if reset is None else []
    for cause in likely[1:]:
        lines += [Text(), *_block(t("Also: {cause}", cause=cause.title), cause)]
    for cause in unlikely:
        lines += [Text(), *_block(t("Longer ago: {cause}", cause=cause.title), cause)]
    if overdue:
        lines += [Text(), *_block(plain("⏭️ ") + overdue.title, overdue)]
    if risks := risks_here(call, memory):
        lines += [Text(), *risks]
    if not (likely and likely[0].felt_at):
        lines += [Text(), t("To test where it forgets: `/probe`")]
    data: dict[str, object] = {
        "causes": [cause.id for cause in [*likely, *unlikely]],
        "findings": [overdue.id] if overdue else [],
        "last_reset": reset_data(reset, call.view.zone) if reset else None,
    }
    buttons = []
    if (
        reset
        and reset.cause in TIMED
        and can_resume(call, reset)
        and call.context.bridge.is_installed(call.view)
    ):
        buttons.append(Button(t("Bring it back"), "/session resume"))
    return Reply(lines, buttons=buttons, data=data)


def _weigh(
    call: Call, reset: Reset | None, memory: MemoryFile, forecast: Forecast | None
) -> tuple[list[Cause], list[Cause], Cause | None]:
    """Recent losses, latest first, then standing gaps; losses of long ago; a reset that is overdue."""
    entry, store = call.conversation.entry, call.conversation.store
    evidence = Evidence(call, store, store.current(entry) if entry else None, reset)
    found = sorted(losses(evidence), key=lambda cause: cause.felt_at or 0, reverse=True)
    recent = [cause for cause in found if (cause.felt_at or 0) > call.now - RECENT]
    was_reset = any(cause.id.startswith("reset-") for cause in recent)
    standing = filter(None, [other_conversation(call, was_reset=was_reset), memory_gap(call, memory)])
    return [*recent, *standing], found[len(recent) :], overdue_reset(evidence, forecast) if forecast else None


def _block(heading: Text, cause: Cause) -> list[Text]:
    return [heading, *filter(None, cause.lines), t("Fix: {fix}", fix=cause.fix)]


def _beginning(call: Call) -> list[Text]:
    entry = call.conversation.entry
    apart = t("What was said in another chat or topic is not part of it.")
    if entry is None:
        return [t("This chat's conversation has not begun yet."), apart]
    if entry.started_at is None:
        return [t("I see no reset and no compaction in this conversation.")]
    return [
        t("This conversation has run since {when}, and I see no reset.", when=call.when(entry.started_at)),
        apart,
    ]
