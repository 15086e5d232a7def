"""/session autorecall: turning it on or off for a chat."""

from botcmds.base.chat import Role
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Reply
from botcmds.base.spelling import OFF, ON, fold
from botcmds.base.text import excerpt
from botcmds.core.call import Call
from botcmds.features.resume.autorecall import MOST_TOKENS, read_ahead
from botcmds.features.resume.delivery import require_delivery
from botcmds.sessions.autorecall import is_autorecall_on, set_autorecall
from botcmds.sessions.describe_resets import unless_running


def read_switch(call: Call) -> bool | None:
    typed = fold(call.arguments).rstrip(".。")
    if typed and typed not in (*ON, *OFF):
        raise call.misuse(t("`{typed}` is neither `on` nor `off`.", typed=excerpt(call.arguments, 40)))
    return typed in ON if typed else None


async def autorecall(call: Call, turn_on: bool | None) -> Reply:
    context, change = call.context, None
    if turn_on is not None:
        await call.require(Role.ADMIN)
        if turn_on:
            require_delivery(call)
        set_autorecall(context.db, call.conversation, is_on=turn_on)
        change = "on" if turn_on else "off"
    if turn_on and context.scheduler.is_running:
        context.scheduler.spawn(read_ahead(context))
    if is_on := is_autorecall_on(context.db, call.conversation):
        lines = [
            t("🧠 Autorecall is on in this chat"),
            t(
                "With each message the assistant gets back how this conversation began, and the few lost"
                " messages that bear on it. That adds at most {tokens} tokens.",
                tokens=f"{MOST_TOKENS:,}",
            ),
            t("Nothing comes from another chat, or from before a `/new`."),
            unless_running(context),
        ]
        button = Button(t("Turn off"), "/session autorecall off")
    else:
        lines = [
            t("Autorecall is off in this chat"),
            t("Turned on, it hands the assistant the lost messages that bear on each new one."),
        ]
        button = Button(t("Turn on"), "/session autorecall on")
    return Reply(
        [line for line in lines if line], buttons=[button], data={"autorecall": is_on}, change=change
    )
