"""What took messages out of a conversation that goes on: compactions, limits and rewinds."""

from collections.abc import Iterator

from botcmds.base.durations import MINUTE
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.features.why.remedies import bring_back, pin_it
from botcmds.features.why.resets import compacted_before_reset
from botcmds.sessions import advice
from botcmds.sessions.next_prompt import Cause

_SAME_TURN = 5 * MINUTE


def find(evidence: Evidence) -> Iterator[Finding]:
    yield from _limits(evidence)
    yield from _compaction(evidence)
    yield from _rewind(evidence)
    if at := evidence.turns.overflowed_at:
        line = t("The model refused the last request {when}, as too long.", when=evidence.call.when(at))
        fix = t("Send `/compact`, or `/new` if that fails.")
        yield Finding(
            Reason.OVERFLOW, Weight.FAULT, t("a conversation that has outgrown the model"), [line], fix
        )


def _compaction(evidence: Evidence) -> Iterator[Finding]:
    call, entry, compaction = evidence.call, evidence.entry, evidence.sight.compaction
    is_current = compaction is not None or evidence.sight.has_unplaced_compaction(entry)
    at = compaction.at if compaction else None if is_current else compacted_before_reset(evidence)
    if not (at or is_current) or (at or 0) > call.now:
        return
    if at:
        lines = [t("The older messages were replaced by a summary {when}.", when=call.when(at))]
    else:
        lines = [t("The older messages were replaced by a summary.")]
    if compaction and compaction.is_empty:
        lines.append(t("⚠️ That summary is empty, so nothing of them reaches the assistant."))
    lines += _trigger(evidence, at) + (_reach(evidence) if evidence.sight.cut_by is Cause.COMPACTION else [])
    fix, buttons = bring_back(evidence, will_recur=True) if is_current else (pin_it(), ())
    felt_at = at or (entry.last_message_at if entry else None)
    if compaction and at:
        felt_at = evidence.felt_after(at)
    yield Finding(Cause.COMPACTION, Weight.LOSS, t("a compaction"), lines, fix, felt_at, buttons)


def _trigger(evidence: Evidence, at: int | None) -> list[Text]:
    """OpenClaw records none, but it compacts in the very turn in which a smaller model takes over."""
    switch = evidence.turns.switch
    if at and switch and switch.at and abs(switch.at - at) <= _SAME_TURN:
        return [t("It came with the change to `{model}`, which may hold less.", model=switch.after)]
    return []


def _reach(evidence: Evidence) -> list[Text]:
    first = None if evidence.sight.doubt else evidence.sight.verbatim.first
    if first is None or first.at is None:
        return []
    return [
        t("The assistant gets the messages word for word from {when} on.", when=evidence.call.when(first.at))
    ]


def _limits(evidence: Evidence) -> Iterator[Finding]:
    call, sight = evidence.call, evidence.sight
    if sight.cut_by not in (Cause.HISTORY_LIMIT, Cause.LOAD_LIMIT):
        return
    remedy, felt_at = bring_back(evidence, will_recur=True), evidence.last_asked_at or call.now
    if sight.cut_by is Cause.LOAD_LIMIT or sight.limit is None:
        lines = [t("OpenClaw loads only the end of a conversation this long."), *_reach(evidence)]
        title = t("a very long conversation")
        yield Finding(Cause.LOAD_LIMIT, Weight.LOSS, title, lines, remedy.line, felt_at, remedy.buttons)
        return
    key, count = sight.limit.key, sight.limit.turns
    lines = [
        t(
            "Because of `{key}`, the assistant is sent only about the last {count} turns.",
            key=key,
            count=count,
        ),
        *_reach(evidence),
        remedy.line,
    ]
    fix = advice.raise_history_limit(call) or t(
        "Raise `{key}` in OpenClaw's config, or set it to 0.", key=key
    )
    yield Finding(Cause.HISTORY_LIMIT, Weight.LOSS, t("a history limit"), lines, fix, felt_at, remedy.buttons)


def _rewind(evidence: Evidence) -> Iterator[Finding]:
    at, resets = evidence.turns.rewound_at, evidence.sight.resets
    if at is None or (resets and resets[0].at > at):
        return
    line = t(
        "The conversation was taken back to an earlier message {when}. What came after that one is left out.",
        when=evidence.call.when(at),
    )
    fix = t("Say it again, or switch back to that branch in OpenClaw's web chat.")
    yield Finding(Cause.REWIND, Weight.LOSS, t("a rewind"), [line], fix, evidence.felt_after(at))
