"""/session resume: hand this chat's previous conversation to the assistant."""

from contextlib import suppress

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text
from botcmds.core import confirm
from botcmds.core.call import Call
from botcmds.features.resume.recap import BUDGET, Recap
from botcmds.features.resume.store import read_recap, start_resuming
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS, Pointer
from botcmds.sessions.describe_resets import name_cause, unless_running
from botcmds.sessions.forecast import (
    NoRule,
    forecast_here,
)
from botcmds.sessions.reset_log import resets_here
from botcmds.sessions.reset_records import TIMED, Reset


async def resume(call: Call) -> Reply:
    conversation = call.conversation
    if conversation.is_shared and call.chat.is_group:
        raise Problem(
            t("This chat shares its conversation with private chats, so I will not bring it back here."),
            t("The owner can use `/session resume` in their DM."),
            finding="shared-conversation",
        )
    if not call.context.bridge.is_installed(call.view):
        raise Problem(
            t("Only the bridge can hand a conversation to the assistant, and it is not installed."),
            t("The owner can add it with `botcmds install`."),
            finding="bridge-missing",
        )
    if not call.context.bridge.adds_to_prompts(call.view):
        cause = t("OpenClaw's config does not let the bridge add to prompts.")
        raise Problem(cause, t("Run `botcmds doctor`."), finding="bridge-missing")
    resets = await resets_here(call, MAX_ENDINGS)
    latest = resets[0] if resets else None
    current = conversation.store.current(conversation.entry) if conversation.entry else None
    is_expired = await _is_expired(call)
    if current and is_expired and (recap := await read_recap(conversation, current)):
        start_resuming(call.context.db, conversation, current, latest, awaits_reset=True, now=call.now)
        return _done(
            call, t("✅ This conversation has expired, and will come back with your next message"), recap
        )
    ended, since = _previous(resets)
    pointer = _pointer(ended, conversation.entry)
    if (recap := await read_recap(conversation, pointer)) is None:
        raise _gone()
    on_purpose = next((reset for reset in since if reset.cause not in TIMED), None)
    if on_purpose and call.confirmed != {"at": ended.at}:
        lines = [
            t("❓ Bring the previous conversation back?"),
            t(
                "It was ended by {cause}, {when}.",
                cause=name_cause(on_purpose),
                when=call.when(on_purpose.at),
            ),
            t("Someone may have wanted it gone."),
        ]
        return confirm.ask(call, lines, {"at": ended.at})
    start_resuming(call.context.db, conversation, pointer, latest, awaits_reset=is_expired, now=call.now)
    when = call.when(recap.ended_at or ended.at)
    return _done(call, t("✅ The conversation of {when} is back, from your next message", when=when), recap)


async def _is_expired(call: Call) -> bool:
    """A reset waits for the next message, so what the user takes for over may still be current."""
    with suppress(NoRule):
        return (await forecast_here(call)).is_over
    return False


def _previous(resets: list[Reset]) -> tuple[Reset, list[Reset]]:
    """The latest reset that lost something, and all from that one on."""
    for index, reset in enumerate(resets):
        if not reset.is_empty:
            return reset, resets[: index + 1]
    raise Problem(
        t("I find no earlier conversation in this chat to bring back."),
        t("If the assistant has forgotten something, try `/session why`."),
        finding="nothing-to-resume",
    )


def _pointer(reset: Reset, entry: Entry | None) -> Pointer:
    if reset.pointer is None or entry is None or reset.pointer.is_live(entry.session_id):
        raise _gone()
    if not reset.is_sure:
        raise Problem(
            t("I cannot be sure which transcript was this chat's, so I will not risk another chat's."),
            t("This release does not record it. Keep `botcmds run` running, and I will know next time."),
            finding="transcript-uncertain",
        )
    return reset.pointer


def _gone() -> Problem:
    return Problem(
        t("OpenClaw no longer has the previous conversation's transcript."), finding="transcript-gone"
    )


def _done(call: Call, headline: Text, recap: Recap) -> Reply:
    size = len(recap.text)
    if recap.has_gap:
        amount = t(
            "Messages: the first {first} and the last {last}. Those in between are left out.",
            first=len(recap.opening),
            last=len(recap.latest),
        )
    else:
        amount = t("Messages: all {count}.", count=recap.count)
    lines = [
        headline,
        amount,
        t("The longest are shortened.") if recap.is_shortened else Text(),
        t("That is {size} of at most {budget} characters.", size=f"{size:,}", budget=f"{BUDGET:,}"),
        t("The assistant sees it in this chat only, until the next reset."),
        unless_running(call.context),
    ]
    data: dict[str, object] = {"messages": recap.count, "characters": size, "budget": BUDGET}
    return Reply([line for line in lines if line], data=data, change="")
