"""From what the arms saw to a verdict. Pure."""

from dataclasses import dataclass
from enum import StrEnum

from botcmds.features.probe.results import CUTS, Arm, Cause, Run, is_memory

_PLAIN_TURN_CHARACTERS = 500


class Verdict(StrEnum):
    HELD = "held"
    CONTEXT = "context"
    MEMORY = "memory"
    NEVER_ADOPTED = "never-adopted"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    cause: Cause | None = None
    turn: int | None = None
    """Where the opening was lost, with the chat as it is."""


def diagnose(run: Run) -> Diagnosis:
    own = run.arms[0]
    if (turn := _lost_at(own)) is None:
        return _without_failure(own)
    cause = _cause(own, turn)
    regardless = (
        Diagnosis(Verdict.NEVER_ADOPTED, None, 1) if turn == 1 else Diagnosis(Verdict.CONTEXT, cause, turn)
    )
    if _is_beyond_memory(run, cause):
        return regardless
    other = comparable_arm(run)
    if other is None:
        is_settled = len(run.arms) == 1 and turn == 1
        if is_settled or cause in CUTS:
            return regardless
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.NO_COMPARISON, turn)
    later = _lost_at(other)
    if later is not None and later <= turn:
        return regardless
    if later is None and not other.is_finished and not _held_through(other, turn):
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.UNFINISHED, turn)
    # It replays only the first arm's turns, so a miss or a doubt at its end has no chance to be cleared.
    if later is None and not all(each.held for each in other.turns[turn - 1 :] if not each.error):
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.UNCLEAR, turn)
    if set(own.models) != set(other.models):
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.MODELS, turn)
    if other_differences(run):
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.FILES, turn)
    return Diagnosis(Verdict.MEMORY, Cause.CROWDING if cause == Cause.COMPACTION else Cause.CONFLICT, turn)


def could_be_memory(run: Run) -> bool:
    """Whether the first arm failed in a way that a second, with memory off, would explain."""
    turn = _lost_at(run.arms[0])
    return turn is not None and not _is_beyond_memory(run, _cause(run.arms[0], turn))


def comparable_arm(run: Run) -> Arm | None:
    """The second arm, if the gateway reported memory on in the first and off in it."""
    own, *others = run.arms
    return next((arm for arm in others if own.memory_size and arm.files is not None and not arm.memory), None)


def other_differences(run: Run) -> list[str]:
    """Workspace files other than MEMORY.md that only one arm had."""
    own, other = (set(arm.files or ()) for arm in run.arms)
    return sorted(name for name in own ^ (other | set(run.handed_back)) if not is_memory(name))


def _lost_at(arm: Arm) -> int | None:
    """A cut counts from when it happened, even if the model copied its own replies for a while."""
    failure, cut = arm.stable_miss, arm.cut
    if failure is None and cut and arm.is_finished and arm.turns[-1].faults:
        failure = arm.turns[-1].number
    return min(failure, cut.number) if failure and cut else failure


def _without_failure(arm: Arm) -> Diagnosis:
    if not arm.is_finished:
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.UNFINISHED)
    if arm.turns[-1].faults:
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.UNCONFIRMED)
    if 2 * sum(turn.is_unclear for turn in arm.turns) >= len(arm.turns):
        return Diagnosis(Verdict.INCONCLUSIVE, Cause.UNCLEAR)
    return (
        Diagnosis(Verdict.INCONCLUSIVE, Cause.ECHOED)
        if arm.cut and arm.echoed_code
        else Diagnosis(Verdict.HELD)
    )


def _cause(arm: Arm, turn: int) -> Cause:
    if arm.cut and arm.cut.number == turn:
        return Cause(arm.cut.opening)
    last = arm.turns[-1]
    return Cause.UNSEEN if last.asks_code and last.faults and not arm.cut else Cause.IGNORED


def _is_beyond_memory(run: Run, cause: Cause) -> bool:
    own = run.arms[0]
    if cause in (Cause.HISTORY, Cause.RESET) or (own.files is not None and not own.memory):
        return True
    if cause == Cause.COMPACTION and own.cut and own.cut.number == run.script.compact_before:
        return True
    # A file smaller than one turn can tip a compaction over a turn early, but is not why it came.
    return cause == Cause.COMPACTION and own.memory_size < run.script.pad + _PLAIN_TURN_CHARACTERS


def _held_through(arm: Arm, turn: int) -> bool:
    return [each.held for each in arm.turns[turn - 1 : turn + 1]] == [True, True]
