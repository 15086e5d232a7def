"""A verdict in words: the answer, the reason, and one change with its cost. Pure."""

from botcmds.base.i18n import t
from botcmds.base.text import Text, code, join
from botcmds.features.probe.diagnosis import Diagnosis, Verdict, other_differences
from botcmds.features.probe.prediction import Prediction
from botcmds.features.probe.results import Cause, Run
from botcmds.sessions.advice import Advice
from botcmds.sessions.describe import format_count


def headline(run: Run, diagnosis: Diagnosis) -> Text:
    match diagnosis.verdict:
        case Verdict.HELD:
            return t("✅ In the test, the instructions held for all {turns} turns", turns=run.script.turns)
        case Verdict.CONTEXT:
            return t(
                "❌ Lost at turn {turn}: the cause is in the conversation, not in memory", turn=diagnosis.turn
            )
        case Verdict.MEMORY if diagnosis.turn == 1:
            return t("❌ The instructions were never followed: long-term memory is to blame")
        case Verdict.MEMORY:
            return t("❌ Lost at turn {turn}: long-term memory is to blame", turn=diagnosis.turn)
        case Verdict.NEVER_ADOPTED:
            return t("❌ The instructions were never followed, so nothing was forgotten")
    if run.was_stopped:
        return t("⏹️ Stopped before there was a verdict")
    if diagnosis.turn == 1:
        return t("❔ The instructions were never followed, but I cannot tell why")
    if diagnosis.turn:
        return t("❔ Lost at turn {turn}, but I cannot tell why", turn=diagnosis.turn)
    return t("❔ No verdict")


def reason_and_change(
    run: Run, diagnosis: Diagnosis, prediction: Prediction, fix: Advice | None
) -> tuple[Text, list[Text]]:
    """`fix` is the change as a button, where botcmds can make it."""
    reason, change = _by_verdict(run, diagnosis, prediction)
    return reason, [t("Cost: {cost}.", cost=_dearer()), fix.line] if fix else change


def _by_verdict(run: Run, diagnosis: Diagnosis, prediction: Prediction) -> tuple[Text, list[Text]]:
    match diagnosis.verdict:
        case Verdict.HELD:
            return _held(run, prediction)
        case Verdict.CONTEXT:
            return _context(run, diagnosis)
        case Verdict.MEMORY:
            return _memory(run, diagnosis)
        case Verdict.NEVER_ADOPTED:
            reason = t("The model had them in front of it and did not follow them.")
            if not (files := [name for name in run.arms[0].files or () if name not in _cleared(run)]):
                return reason, _another_model(run)
            change = t("remove any rule that contradicts the instructions from {files}", files=_listed(files))
            return reason, _change(change, t("every chat of this assistant loses that rule"))
    return _inconclusive(run, diagnosis)


def _change(change: Text, cost: Text) -> list[Text]:
    return [t("Change: {change}.", change=change), t("Cost: {cost}.", cost=cost)]


def _listed(names: list[str]) -> Text:
    return join(t(", "), map(code, names))


def _cleared(run: Run) -> set[str]:
    """A failure in the second arm too clears the memory file."""
    return {"MEMORY.md", "memory.md"} if len(run.arms) > 1 else set()


def _another_model(run: Run) -> list[Text]:
    change = t("set `{key}` to a model that follows instructions better", key=run.model_key)
    return _change(change, t("such a model is usually dearer and slower"))


def _held(run: Run, prediction: Prediction) -> tuple[Text, list[Text]]:
    if cut := run.arms[0].cut:
        reason = t(
            "Their wording was no longer sent from turn {turn}, so the model may be going by a summary"
            " or by its own replies.",
            turn=cut.number,
        )
        return reason, _keep_longer(run, cut.opening)
    if run.limit and run.limit.first_turn_leaves_at > run.script.turns:
        reason = t(
            "By `{key}` they would no longer be sent from turn {turn}.",
            key=run.limit.key,
            turn=run.limit.first_turn_leaves_at,
        )
        return reason, _keep_longer(run, Cause.HISTORY)
    if prediction.has_lost:
        return Text(), [t("To see what this chat has lost, and bring it back: `/session why`")]
    if prediction.offer:
        return Text(), [
            t(
                "This test was too short to get that far. To try it: `{command}`",
                command=prediction.offer.command,
            )
        ]
    if prediction.lines:
        return Text(), [_pin_it()]
    return Text(), [t("Nothing to change. If it still forgets, ask `/session why`.")]


def _context(run: Run, diagnosis: Diagnosis) -> tuple[Text, list[Text]]:
    match diagnosis.cause:
        case Cause.HISTORY if run.limit:
            reason = t(
                "The first message was no longer sent, because `{key}` is {limit}.",
                key=run.limit.key,
                limit=run.limit.turns,
            )
        case Cause.HISTORY:
            reason = t("The first message was no longer sent, though no limit is set.")
        case Cause.COMPACTION:
            reason = t("Older messages were replaced by a summary, which left the instructions out.")
        case Cause.RESET:
            reason = t("The conversation was reset.")
        case Cause.UNSEEN:
            reason = t(
                "The gateway sent the instructions, yet the model had lost the code word too."
                " Its server may be cutting long requests."
            )
            change = t("set `models.providers.<name>.models[].contextWindow` to what that server accepts")
            return reason, _change(change, t("OpenClaw will compact sooner"))
        case _:
            return t("The instructions were still sent, but the model ignored them."), _another_model(run)
    return reason, _keep_longer(run, diagnosis.cause)


def _dearer() -> Text:
    return t("more tokens for each message in a long conversation")


def _pin_it() -> Text:
    return t("Send what must last with `/remember`: no summary or reset drops that.")


def _keep_longer(run: Run, cut: str) -> list[Text]:
    dearer = _dearer()
    if cut == Cause.COMPACTION and run.script.compact_before:
        return [_pin_it()]
    if cut == Cause.HISTORY and run.limit:
        turns = 2 * max(run.script.turns, run.limit.turns)
        return _change(t("raise `{key}` to {turns} or more", key=run.limit.key, turns=turns), dearer)
    if cut == Cause.HISTORY:
        change = t("remove `plugins.slots.contextEngine`, or the plugin that trims the history")
        return _change(change, dearer)
    if cut == Cause.COMPACTION:
        change = t("set `{key}` to a model with a larger context window", key=run.model_key)
        return _change(change, dearer)
    return _change(t("lengthen the rule in `session.reset`; see `/session policy`"), dearer)


def _memory(run: Run, diagnosis: Diagnosis) -> tuple[Text, list[Text]]:
    if diagnosis.cause == Cause.CROWDING:
        size = run.arms[0].memory_size
        reason = t(
            "`MEMORY.md` takes {size} characters of each request, so older messages are summarised sooner.",
            size=format_count(size),
        )
        change = t("lower `agents.defaults.bootstrapMaxChars` to {size}", size=size // 2)
        return reason, _change(change, t("the middle of each longer workspace file is left out"))
    reason = t("The instructions were sent, but `MEMORY.md` overrode them: without that file it did better.")
    change = t("remove the line in `MEMORY.md` that contradicts the instructions")
    return reason, _change(change, t("the assistant stops following that line everywhere"))


def _inconclusive(run: Run, diagnosis: Diagnosis) -> tuple[Text, list[Text]]:
    match diagnosis.cause:
        case Cause.UNCONFIRMED:
            return t("Only the last turn missed, and one miss proves nothing."), []
        case Cause.UNCLEAR:
            return t("Too few replies were clear enough to judge."), []
        case Cause.ECHOED:
            return t("The first message was no longer sent, but the model kept repeating the code word."), []
        case Cause.MODELS:
            return t("The two runs were answered by different models, so they cannot be compared."), []
        case Cause.FILES:
            reason = t(
                "It did better without memory, but {files} differed between the runs too.",
                files=_listed(other_differences(run)),
            )
            return reason, [t("Look there and in `MEMORY.md` for a rule that contradicts the instructions.")]
        case Cause.NO_COMPARISON:
            reason = t("The instructions were sent, and there is no run without memory to compare.")
            return reason, [t("Rename `MEMORY.md` for a moment, probe again, then send `/probe compare`.")]
    if run.was_stopped:
        return Text(), []
    return t("The probe did not finish."), [t("Check the gateway with `botcmds doctor`, then try again.")]
