"""/session policy idle and default: a group's own, shorter timeout."""

from dataclasses import replace

from botcmds.base.durations import MINUTE, format_minutes, parse_minutes, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, excerpt, plain
from botcmds.core.call import Call
from botcmds.sessions.describe import describe_idle, describe_rule, describe_timeout, name_place
from botcmds.sessions.forecast import (
    Forecast,
    forecast_by_rule,
    forecast_here,
)
from botcmds.sessions.timeouts import find_timeout, set_timeout

LONGEST_MINUTES = 365 * 24 * 60
_COMMON_MINUTES = (10, 30, 120, 1440)
_OFF = ("off", "default", "关", "关闭", "默认", "取消")


def read_minutes(call: Call) -> int | None:
    """None if nothing was typed, and 0 for the default."""
    if not call.arguments or fold(call.arguments) in _OFF:
        return 0 if call.arguments else None
    longest = _longest(_forecast_of_room(call))
    try:
        return parse_minutes(call.arguments)
    except Problem as problem:
        raise Problem(*problem.lines, _choose_up_to(longest)) from None


async def idle(call: Call, minutes: int | None) -> Reply:
    if minutes == 0:
        return replace(await default(call), logged_as="session policy default")
    forecast = _forecast_of_room(call)
    limit, longest = forecast.policy.idle_limit, _longest(forecast)
    allowed = _choose_up_to(longest)
    if minutes is None:
        common = [minutes for minutes in _COMMON_MINUTES if minutes <= longest]
        buttons = [Button(format_minutes(m), f"/session policy idle {typed_minutes(m)}") for m in common]
        buttons.append(Button(t("Default"), "/session policy default"))
        return Reply([t("⏱️ After how much silence should this chat start afresh?"), allowed], buttons=buttons)
    if minutes > longest:
        cause = t(
            "A chat's own timeout can only be shorter than the rule in effect: {rule}.",
            rule=describe_rule(forecast.policy),
        )
        raise Problem(cause if limit and minutes >= limit else t("That is too long."), allowed)
    room = forecast.conversation.room
    set_timeout(call.context.db, room, minutes, excerpt(call.who, 40), call.now)
    place = name_place(forecast.conversation)
    lines = [t("✅ This {place} now starts afresh {rule}", place=place, rule=describe_idle(minutes))]
    if not room.thread:
        lines.append(t("That covers its threads, unless they have their own."))
    forecast = await forecast_here(call)
    if forecast.not_enforced:
        lines.append(plain("⚠️ ") + t("It is not being enforced: {cause}.", cause=forecast.not_enforced))
    elif forecast.next_reset and forecast.next_reset <= call.now + minutes * MINUTE:
        lines.append(t("Next reset, if nobody writes: {when}", when=call.when_zoned(forecast.next_reset)))
    return Reply(
        lines,
        buttons=[Button(t("Back to the default"), "/session policy default")],
        change=typed_minutes(minutes),
    )


async def default(call: Call) -> Reply:
    _require_group(call)
    conversation = call.conversation
    room, place = conversation.room, name_place(conversation)
    before = find_timeout(call.context.db, room)
    has_own = before is not None and bool(before.thread) == bool(room.thread)
    if has_own:
        set_timeout(call.context.db, room, None, excerpt(call.who, 40), call.now)
        lines = [t("✅ This {place} no longer has a timeout of its own", place=place)]
    else:
        lines = [t("This {place} has no timeout of its own.", place=place)]
    if inherited := find_timeout(call.context.db, room):
        lines.append(t("It follows the group's: {timeout}", timeout=describe_timeout(call, inherited)))
    else:
        lines.append(t("OpenClaw's rule applies: see `/session policy`."))
    return Reply(lines, change="" if has_own else None)


def _longest(forecast: Forecast) -> int:
    if (limit := forecast.policy.idle_limit) == 1:
        raise Problem(t("OpenClaw already resets this chat after 1 minute idle, and nothing is shorter."))
    return min(limit - 1, LONGEST_MINUTES) if limit else LONGEST_MINUTES


def _choose_up_to(longest: int) -> Text:
    return t("Choose from 1 min to {longest}.", longest=format_minutes(longest))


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
    return forecast_by_rule(call.view, call.conversation, call.now)
