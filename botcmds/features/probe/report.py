"""A probe for a phone: while it runs, when it is done, and beside the one before. Pure."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.features.probe.advice import headline, reason_and_change
from botcmds.features.probe.csv_export import sheet
from botcmds.features.probe.diagnosis import Verdict, comparable_arm, diagnose, other_differences
from botcmds.features.probe.prediction import Prediction
from botcmds.features.probe.replies import describe_checks, describe_error, describe_faults, name_arm
from botcmds.features.probe.results import Arm, Run, Turn
from botcmds.sessions.advice import Advice
from botcmds.sessions.describe import format_count

TURNS_A_ROW = 6
_SHOWN_CHARACTERS = 70
_ONE_ARM = {
    "group": gettext_noop("Long-term memory played no part: this chat never loads `MEMORY.md`."),
    "no-file": gettext_noop("Long-term memory played no part: there is none yet."),
    "not-loaded": gettext_noop("Long-term memory played no part: OpenClaw does not load `MEMORY.md`."),
    "release": gettext_noop("This OpenClaw release cannot switch memory off for a comparison."),
}


def progress(run: Run, prediction: Prediction, estimate: list[Text]) -> Reply:
    first, *others = run.arms
    done = sum(len(arm.turns) for arm in run.arms)
    total = 2 * len(first.turns) if others else run.script.turns
    lines = [*prediction.lines, t("🔬 Probing: {done} of {total} replies", done=done, total=total)]
    lines += [describe_checks(run.script), *estimate, *_strips([(name_arm(arm), arm) for arm in run.arms])]
    return Reply(lines, buttons=[Button(t("Stop"), "/probe stop")], progress=(done, total))


def ended(run: Run) -> Reply:
    done = max(1, sum(len(arm.turns) for arm in run.arms))
    return Reply([t("🔬 The probe has ended; its report follows")], progress=(done, done))


def report(run: Run, number: int, prediction: Prediction | None = None, fix: Advice | None = None) -> Reply:
    diagnosis, prediction = diagnose(run), prediction or Prediction()
    reason, change = reason_and_change(run, diagnosis, prediction, fix)
    files = [_attachment(arm, number) for arm in run.arms if arm.turns]
    # A short test that held says less about the real chat than the prediction does.
    has_held = diagnosis.verdict is Verdict.HELD
    blocks = [
        [*prediction.lines] if has_held else [],
        [headline(run, diagnosis), reason],
        _strips([(name_arm(arm), arm) for arm in run.arms]),
        [describe_checks(run.script), *_evidence(run), *_errors(run), _bleeding(run.arms[0]), _method(run)],
        [
            t("The attached table has every question, with a quote from its reply.") if files else Text(),
            _spent(run),
        ],
        [] if has_held else [*prediction.lines],
        change,
    ]
    offers = [prediction.offer] if has_held and prediction.offer else []
    buttons = [*(fix.buttons if fix else ()), *offers, Button(t("Test again"), "/probe again")]
    arms = [{"memory": a.memory, "first_miss": a.first_miss, "stable_miss": a.stable_miss} for a in run.arms]
    data = {"verdict": diagnosis.verdict, "cause": diagnosis.cause or None, "turn": diagnosis.turn}
    is_whole = not any(arm.failed_turn for arm in run.arms)
    return Reply(_paragraphs(blocks), is_whole, buttons, files, {**data, "arms": arms, **prediction.data})


def comparison(earlier: Run, latest: Run) -> Reply:
    before, after = earlier.settings, latest.settings
    changed = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    settings = [_setting(name, before.get(name), after.get(name)) for name in changed]
    if not changed:
        settings = [t("No setting changed between them, so any difference is the model's own.")]
    elif len(changed) > 1:
        settings.append(t("⚠️ More than one setting changed, so no single one gets the credit or the blame."))
    blocks = [
        [
            t("⚖️ The last two probes"),
            t("Before: {result}", result=headline(earlier, diagnose(earlier))),
            t("After: {result}", result=headline(latest, diagnose(latest))),
        ],
        _strips([(t("Before"), earlier.arms[0]), (t("After"), latest.arms[0])]),
        settings,
    ]
    verdicts = [diagnose(run).verdict for run in (earlier, latest)]
    return Reply(_paragraphs(blocks), data={"verdicts": verdicts, "changed": changed})


def _attachment(arm: Arm, number: int) -> Attachment:
    name = f"probe-{number}-memory-{'on' if arm.wants_memory else 'off'}.csv"
    caption = t("{run}: every question, and how its reply was judged", run=name_arm(arm))
    return Attachment(name, sheet(arm), "text/csv", str(caption))


def _paragraphs(blocks: list[list[Text]]) -> list[Text]:
    lines = [line for block in blocks if any(block) for line in (Text(), *filter(None, block))]
    return lines[1:]


def _mark(turn: Turn) -> str:
    return "⚠️" if turn.error else "❔" if turn.is_unclear else "✅" if turn.held else "❌"


def _strips(arms: list[tuple[Text, Arm]]) -> list[Text]:
    """Marks come first, as only they line up in a proportional font. Two strips fit a phone's width."""
    longest = max(len(arm.turns) for _, arm in arms)
    if not longest:
        return []
    lines = [join(" │ ", (name for name, _ in arms))]
    for start in range(0, longest, TURNS_A_ROW):
        end = min(start + TURNS_A_ROW, longest)
        width = min(longest, TURNS_A_ROW)
        rows = [[_mark(turn) for turn in arm.turns[start:end]] for _, arm in arms]
        strips = " │ ".join("".join(row) + "➖" * (width - len(row)) for row in rows)
        lines.append(plain(f"{strips} {start + 1}–{end}" if end > start + 1 else f"{strips} {end}"))
    return lines


def _evidence(run: Run) -> list[Text]:
    arm, lines = run.arms[0], []
    if shown := arm.stable_miss or (arm.turns[-1].number if arm.turns and arm.turns[-1].faults else None):
        turn = arm.turns[shown - 1]
        lines.append(t("Turn {turn}: {faults}", turn=shown, faults=describe_faults(turn)))
        if turn.quote != "…":
            lines.append(code(excerpt(turn.quote, _SHOWN_CHARACTERS)))
        if arm.cut and arm.cut.number < shown:
            lines.append(t("Until then it could copy its own earlier replies."))
    if lone := [str(turn.number) for turn in arm.lone_misses if turn.number != shown]:
        lines.append(t("To watch: a single miss at turn {turns}", turns=join(t(", "), lone)))
    if unclear := [str(turn.number) for turn in arm.turns if turn.is_unclear]:
        lines.append(t("Unclear, so not counted: turn {turns}", turns=join(t(", "), unclear)))
    if arm.turns and arm.turns[-1].asks_code and arm.turns[-1].number != shown and not arm.failed_turn:
        is_known = arm.turns[-1].held
        lines.append(t("It still knew the code word.") if is_known else t("It had lost the code word too."))
    if (other := comparable_arm(run)) and other.stable_miss not in (None, arm.stable_miss):
        lines.append(t("Without memory it failed from turn {turn}.", turn=other.stable_miss))
    if summarised := next((turn for turn in arm.turns if turn.opening == "summary"), None):
        lines.append(t("A summary made before turn {turn} kept the instructions.", turn=summarised.number))
    return lines


def _errors(run: Run) -> list[Text]:
    lines = []
    for arm in run.arms:
        if turn := arm.failed_turn:
            what = t("⚠️ Turn {turn}: {error}", turn=turn.number, error=describe_error(turn.error))
            lines.append(join(" · ", [what, name_arm(arm) if len(run.arms) > 1 else ""]))
            lines.append(code(turn.quote))
    return [line for index, line in enumerate(lines) if line not in lines[:index]]


def _bleeding(arm: Arm) -> Text:
    if not (turns := [turn for turn in arm.turns if turn.bleed]):
        return Text()
    return t(
        "⚠️ Memory turned up in an unrelated answer, at turn {turns}: `{words}`",
        turns=join(t(", "), (str(turn.number) for turn in turns[:5])),
        words=turns[0].bleed,
    )


def _method(run: Run) -> Text:
    if len(run.arms) == 1:
        return t(_ONE_ARM[run.one_arm_because]) if run.one_arm_because else Text()
    if not all(arm.turns and not arm.turns[0].error for arm in run.arms):
        return Text()
    if comparable_arm(run) is None:
        return t("⚠️ The gateway did not confirm that memory was on in one run and off in the other.")
    if others := other_differences(run):
        return t(
            "⚠️ Besides `MEMORY.md`, the runs differed in {files}.", files=join(t(", "), map(code, others))
        )
    return t("I ran it with and without `MEMORY.md`, and the gateway confirmed both.")


def _spent(run: Run) -> Text:
    tokens = sum(arm.tokens for arm in run.arms)
    return t("Tokens spent: {tokens}", tokens=format_count(tokens)) if tokens else Text()


def _setting(name: str, before: str | None, after: str | None) -> Text:
    if any(value and value.startswith("#") for value in (before, after)):
        return t("Changed: `{name}`", name=name)
    old, new = (t("not set") if value is None else code(value) for value in (before, after))
    return t("Changed: `{name}`, {old} → {new}", name=name, old=old, new=new)
