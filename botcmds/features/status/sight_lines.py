"""What the assistant has now: how far back it sees, its memory file, and what botcmds adds."""

from botcmds.base.i18n import t
from botcmds.base.text import Text, code
from botcmds.core.call import Call
from botcmds.openclaw.stores.base import Entry
from botcmds.sessions.describe import format_count
from botcmds.sessions.describe_resets import name_cause
from botcmds.sessions.next_prompt import Cause, Doubt, Hindrance, NextPrompt, Reach, Unknown
from botcmds.sessions.reset_records import Reset


def reach_line(call: Call, prompt: NextPrompt, reset: Reset | None) -> Text:
    """`reset` is the one that the conversation began with."""
    sight, entry = prompt.conversation, call.conversation.entry
    if entry is None:
        return Text()
    if sight.doubt:
        return _doubt_line(next(each for each in prompt.unknowns if each.doubt is sight.doubt))
    first, carried = sight.verbatim.first, sight.carried_over
    if sight.due_reset:
        return (
            t("The assistant will keep only the last {count} messages.", count=carried) if carried else Text()
        )
    if sight.cut_by:
        if not (first and first.at):
            return t("The assistant has only a summary of this conversation.") if sight.compaction else Text()
        if sight.cut_by is Cause.COMPACTION:
            return t(
                "The assistant sees back to {when}, and a summary of what came before.",
                when=call.when(first.at),
            )
        return t("The assistant sees back to {when} only.", when=call.when(first.at))
    if sight.has_unplaced_compaction(entry):
        return t(
            "Older messages were summarised (times: {count}), and I cannot tell up to where.",
            count=entry.compactions,
        )
    if (started := entry.started_at or (reset.at if reset else first.at if first else None)) is None:
        return Text()
    when = call.when(started)
    since = t("{when}, after {cause}", when=when, cause=name_cause(reset)) if reset else when
    if carried:
        return t(
            "The assistant sees all since {since}, and the last {count} messages from before.",
            since=since,
            count=carried,
        )
    return t("The assistant sees the whole conversation, which began {since}.", since=since)


def memory_line(prompt: NextPrompt) -> Text:
    """Empty where there is no file, or where a trouble or a warning speaks of it."""
    memory = prompt.memory.memory
    if memory.reach is Reach.LOADED and memory.cause is None:
        return t("Its memory file, `MEMORY.md`, arrives whole.")
    match memory.cause:
        case Hindrance.GROUP:
            return t("It gets its memory file, `MEMORY.md`, in DMs only.")
        case Hindrance.CODEX:
            return t("It is not given its memory file, `MEMORY.md`, but can search it.")
        case Hindrance.STALE:
            return t(
                "Its memory file, `MEMORY.md`, has changed, and it may have the older text until a reset."
            )
    return (
        t("I cannot tell whether the assistant gets `MEMORY.md`.")
        if memory.reach is Reach.UNKNOWN
        else Text()
    )


def addition_lines(prompt: NextPrompt) -> list[Text]:
    additions = prompt.additions
    return [
        t("📌 Pinned facts that it is given: {count}", count=additions.pin_count)
        if additions.pins
        else Text(),
        t("↩️ It is also given earlier messages that were brought back.") if additions.restored else Text(),
    ]


def unforeseen_line(prompt: NextPrompt) -> Text:
    """Without it, silence about a compaction would read as a promise that none is coming."""
    doubts = {unknown.doubt for unknown in prompt.unknowns if not unknown.hides_messages}
    is_unknown = doubts & {Doubt.WINDOW, Doubt.FORMULA, Doubt.SERVER_COMPACTION}
    if prompt.conversation.may_lose_to is Cause.COMPACTION and not prompt.loss(Cause.COMPACTION):
        return t("🗜️ The conversation is long, so older messages may be summarised soon")
    if is_unknown and not prompt.conversation.due_reset and prompt.conversation.verbatim.count:
        return t("I cannot tell when older messages will be summarised.")
    return Text()


def size_line(prompt: NextPrompt, entry: Entry | None) -> Text:
    """Where the messages until a compaction cannot be counted, the size is the next best thing."""
    used = entry.total_tokens if entry and not entry.is_token_count_stale else None
    if not (used and prompt.model.window) or prompt.messages_to_compaction or prompt.conversation.due_reset:
        return Text()
    return t(
        "The conversation fills {used} of the {room} tokens that the model can read at once.",
        used=format_count(used),
        room=format_count(prompt.model.window),
    )


def _doubt_line(unknown: Unknown) -> Text:
    match unknown.doubt:
        case Doubt.TRANSCRIPT:
            return Text()  # It is one of the troubles.
        case Doubt.SERVER_COMPACTION:
            return t(
                "I cannot tell how far back the assistant sees: the model's provider may have summarised it."
            )
    return t("I cannot tell how far back the assistant sees: {name} decides that.", name=code(unknown.name))
