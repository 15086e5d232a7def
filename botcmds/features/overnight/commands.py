"""/probe overnight: note this conversation now, and say in the morning whether it survived."""

from datetime import time

from botcmds.base.chat import Way
from botcmds.base.durations import HOUR
from botcmds.base.i18n import current_language, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.times import iso, next_time
from botcmds.core.call import Call
from botcmds.features.overnight.report import Night, drop_night, find_night, morning_report, note_night
from botcmds.sessions.forecast import (
    forecast_here,
)
from botcmds.sessions.reset_log import resets_here

MORNING = time(8)
_SHORTEST_NIGHT = HOUR


async def overnight(call: Call) -> Reply:
    context, night = call.context, find_night(call.context, call.chat)
    if night:
        reply = await morning_report(context, call.view, night, call.now)
        if call.now >= night.due_at or not reply.data["survived"]:
            drop_night(context, night)
            return reply
    entry = call.conversation.entry
    if entry is None or entry.is_blank or (await forecast_here(call)).is_over:
        raise Problem(t("There is no live conversation here to watch. Write to the assistant first."))
    # Resets until now go on record first, so that the next one is known to be new.
    await resets_here(call, 1)
    due_at = next_time(MORNING, call.now + _SHORTEST_NIGHT, call.view.user_zone)
    session_id = entry.session_id
    note_night(
        context, Night(call.chat, call.conversation.key, session_id, current_language(), call.now, due_at)
    )
    promise = t(
        "I will say {when} whether it survived, and if not, which rule ended it.", when=call.when(due_at)
    )
    if call.chat.way is Way.SHELL or await context.messenger.route(call.chat) is None:
        promise = t("For the report, send `/probe overnight` again from {when}.", when=call.when(due_at))
    lines = [t("🌙 Noted this conversation"), promise, t("This spends no tokens and moves no clock.")]
    return Reply(
        lines,
        data={"report_at": iso(due_at, call.view.user_zone)},
        change="noted the conversation for the night",
    )
