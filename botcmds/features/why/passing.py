"""What the assistant gets only in part or for a while: tool results, images, overheard messages."""

from collections.abc import Iterator

from botcmds.base.i18n import t
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.openclaw.traces.state import overheard_messages


def find(evidence: Evidence) -> Iterator[Finding]:
    turns, when = evidence.turns, evidence.call.when
    if at := turns.queue_overflowed_at:
        line = t("Too many messages came during one answer {when}, and OpenClaw dropped some.", when=when(at))
        yield Finding(
            Reason.QUEUE_OVERFLOW,
            Weight.LOSS,
            t("too many messages at once"),
            [line],
            t("Send them again."),
            at,
        )
    if at := turns.tool_result_cut_at or turns.tool_results_pruned_at:
        line = t("OpenClaw shortened a file or page that the assistant had read, {when}.", when=when(at))
        fix = t("Ask it to read that again, a part at a time.")
        yield Finding(
            Reason.TOOL_RESULT_CUT, Weight.POSSIBLE, t("something that it read was cut"), [line], fix, at
        )
    if at := turns.dropped_image_at:
        line = t(
            "An image lasts a few turns at most, and the one from {when} is no longer sent.", when=when(at)
        )
        yield Finding(
            Reason.IMAGE_DROPPED,
            Weight.POSSIBLE,
            t("an image that has gone"),
            [line],
            t("Send it again."),
            at,
        )
    if at := _unaddressed(evidence):
        line = t(
            "A message {when} was not addressed to the assistant, so it is not kept in the conversation.",
            when=when(at),
        )
        fix = t("Mention the assistant, or reply to it, when it should remember something.")
        yield Finding(Reason.UNADDRESSED, Weight.POSSIBLE, t("messages not addressed to it"), [line], fix, at)


def _unaddressed(evidence: Evidence) -> int | None:
    """Those since the assistant's last turn are left aside, as its next one quotes them."""
    chat = evidence.call.conversation.room
    asked = [each for each in evidence.sight.history.latest if each.is_user]
    if not (chat.is_group and asked and evidence.entry):
        return None
    # A message from before a rewind may be missing because of that.
    since, until = max(asked[-1].at or 0, evidence.turns.rewound_at or 0), asked[0].at or 0
    for message in overheard_messages(evidence.call.view, chat, evidence.entry):
        is_candidate = since <= message.at <= until and not message.text.startswith("/")
        if is_candidate and not any(message.is_in(each.text) for each in asked):
            return message.at
    return None
