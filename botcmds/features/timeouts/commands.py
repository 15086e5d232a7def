"""/session policy idle and default: a group's own, shorter timeout."""

from botcmds.base.durations import MINUTE, format_minutes, parse_minutes, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, code, excerpt, plain
from botcmds.core.call import Call
from botcmds.core.command import BY_PATH
from botcmds.sessions.describe import describe_idle, describe_rule, name_place
from botcmds.sessions.forecast import Forecast, forecast_of, with_timeout
from botcmds.sessions.timeouts import Timeout, find_timeout, set_timeout, why_not_enforced

LONGEST_MINUTES = 365 * 24 * 60
_COMMON_MINUTES = (10, 30, 120, 1440)
_OFF = ("off", "default", "关", "关闭", "默认", "取消")


def describe_timeout(call: Call, timeout: Timeout) -> Text:
    values = {
        "rule": describe_idle(timeout.minutes),
        "who": code(timeout.set_by),
        "when": call.when(timeout.set_at),
    }
    if call.conversation.room.thread and not timeout.thread:
        return t("{rule}, set for the whole group by {who}, {when}", **values)
    return t("{rule}, set by {who}, {when}", **values)


async def idle(call: Call) -> Reply:
    if fold(call.arguments) in _OFF:
        call.command = BY_PATH["session policy default"]
        return await default(call)
    forecast = _forecast_of_room(call)
    limit = forecast.policy.idle_limit
    longest = min(limit - 1, LONGEST_MINUTES) if limit else LONGEST_MINUTES
    if not longest:
        raise Problem(t("OpenClaw already resets this chat after 1 minute idle, and nothing is shorter."))
    allowed = t("Choose from 1 min to {longest}.", longest=format_minutes(longest))
    if not call.arguments:
        common = [minutes for minutes in _COMMON_MINUTES if minutes <= longest]
        buttons = [Button(format_minutes(m), f"/session policy idle {typed_minutes(m)}") for m in common]
        buttons.append(Button(t("Default"), "/session policy default"))
        return Reply([t("⏱️ After how much silence should this chat start afresh?"), allowed], buttons=buttons)
    try:
        minutes = parse_minutes(call.arguments)
    except Problem as problem:
        raise Problem(*problem.lines, allowed) from None
    if minutes > longest:
        cause = t(
            "A chat's own timeout can only be shorter than the rule in effect: {rule}.",
            rule=describe_rule(forecast.policy),
        )
        raise Problem(cause if limit and minutes >= limit else t("That is too long."), allowed)
    room = forecast.conversation.room
    set_timeout(call.app.db, room, minutes, excerpt(call.who, 40), call.now)
    call.change = typed_minutes(minutes)
    place = name_place(forecast.conversation)
    lines = [t("✅ This {place} now starts afresh {rule}", place=place, rule=describe_idle(minutes))]
    if not room.thread:
        lines.append(t("That covers its threads, unless they have their own."))
    timeout = find_timeout(call.app.db, room)
    verdict = with_timeout(forecast, timeout, call.now) if timeout else None
    if cause_of_pause := await why_not_enforced(call.app):
        lines.append(plain("⚠️ ") + t("It is not being enforced: {cause}.", cause=cause_of_pause))
    elif verdict and verdict.deadline and call.now <= verdict.deadline <= call.now + minutes * MINUTE:
        lines.append(t("Next reset, if nobody writes: {when}", when=call.when_zoned(verdict.deadline)))
    return Reply(lines, buttons=[Button(t("Back to the default"), "/session policy default")])


async def default(call: Call) -> Reply:
    _require_group(call)
    conversation = call.conversation
    room, place = conversation.room, name_place(conversation)
    before = find_timeout(call.app.db, room)
    if before and bool(before.thread) == bool(room.thread):
        set_timeout(call.app.db, room, None, excerpt(call.who, 40), call.now)
        call.change = ""
        lines = [t("✅ This {place} no longer has a timeout of its own", place=place)]
    else:
        lines = [t("This {place} has no timeout of its own.", place=place)]
    if inherited := find_timeout(call.app.db, room):
        lines.append(t("It follows the group's: {timeout}", timeout=describe_timeout(call, inherited)))
    else:
        lines.append(t("OpenClaw's rule applies: see `/session policy`."))
    return Reply(lines)


def _require_group(call: Call) -> None:
    if not call.chat.is_group:
        raise Problem(
            t("Only a group or one of its threads can have a timeout of its own."),
            t("For DMs the owner can use `/session policy set dm idle 7d`."),
        )


def _forecast_of_room(call: Call) -> Forecast:
    _require_group(call)
    if call.conversation.is_shared:
        raise Problem(
            t("This chat shares its conversation with other chats, so a timeout here would wipe theirs too."),
            t('The owner can separate them with `session.groupScope: "per-group"`.'),
        )
    return forecast_of(call.view, call.conversation, call.now)
