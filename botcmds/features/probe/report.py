"""A probe for a phone: while it runs, when it is done, and beside the one before. Pure."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.features.probe.advice import headline, reason_and_change
from botcmds.features.probe.csv_export import sheet
from botcmds.features.probe.diagnosis import comparable_arm, diagnose, other_differences
from botcmds.features.probe.replies import describe_error, describe_faults, name_arm
from botcmds.features.probe.results import Arm, Run, Turn
from botcmds.sessions.describe import format_count

TURNS_A_ROW = 6
_SHOWN_CHARACTERS = 70
_ONE_ARM = {
    "group": gettext_noop("One arm only: this chat never loads `MEMORY.md`."),
    "no-file": gettext_noop("One arm only: there is no long-term memory to switch off."),
    "not-loaded": gettext_noop("One arm only: OpenClaw does not load this assistant's `MEMORY.md`."),
    "release": gettext_noop("One arm only: this OpenClaw release cannot switch memory off."),
}


def progress(run: Run, estimate: Text) -> Reply:
    turns = run.script.turns
    done = sum(turns if arm.is_finished or arm.failed_turn else len(arm.turns) for arm in run.arms)
    total = turns * len(run.arms)
    if done == total or run.was_stopped:
        return Reply([t("🔬 The probe has ended; its report follows"), estimate], progress=(done, total))
    lines = [t("🔬 Probing: {done} of {total} replies", done=done, total=total), estimate]
    lines += _strips([(name_arm(arm), arm) for arm in run.arms]) or filter(None, [one_arm_note(run)])
    return Reply(lines, buttons=[Button(t("Stop"), "/probe stop")], progress=(done, total))


def report(run: Run, number: int) -> Reply:
    diagnosis = diagnose(run)
    reason, change = reason_and_change(run, diagnosis)
    blocks = [
        [headline(run, diagnosis), reason],
        _strips([(name_arm(arm), arm) for arm in run.arms]),
        [*_evidence(run), *_errors(run), _bleeding(run.arms[0]), _method(run), _spent(run)],
        [t("Verdict: `{verdict}`", verdict=diagnosis.verdict), *change],
    ]
    names = ["memory-on" if arm.wants_memory else "memory-off" for arm in run.arms]
    files = [
        Attachment(f"probe-{number}-{name}.csv", sheet(arm), "text/csv")
        for name, arm in zip(names, run.arms, strict=True)
        if arm.turns
    ]
    arms = [{"memory": a.memory, "first_miss": a.first_miss, "stable_miss": a.stable_miss} for a in run.arms]
    data = {"verdict": diagnosis.verdict, "cause": diagnosis.cause or None, "turn": diagnosis.turn}
    is_whole = not any(arm.failed_turn for arm in run.arms)
    return Reply(_paragraphs(blocks), ok=is_whole, files=files, data={**data, "arms": arms})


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


def one_arm_note(run: Run) -> Text:
    return t(_ONE_ARM[run.one_arm_because]) if run.one_arm_because else Text()


def _paragraphs(blocks: list[list[Text]]) -> list[Text]:
    lines = [line for block in blocks if any(block) for line in (Text(), *filter(None, block))]
    return lines[1:]


def _mark(turn: Turn) -> str:
    return "⚠️" if turn.error else "✅" if turn.held else "❌"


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
    if arm.turns and arm.turns[-1].asks_code and arm.turns[-1].number != shown and not arm.failed_turn:
        is_known = arm.turns[-1].held
        lines.append(t("It still knew the code word.") if is_known else t("It had lost the code word too."))
    if (other := comparable_arm(run)) and other.stable_miss not in (None, arm.stable_miss):
        lines.append(t("With memory off it failed from turn {turn}.", turn=other.stable_miss))
    if summarised := next((turn for turn in arm.turns if turn.opening == "summary"), None):
        lines.append(t("A compaction before turn {turn} kept the opening.", turn=summarised.number))
    return lines


def _errors(run: Run) -> list[Text]:
    lines = []
    for arm in run.arms:
        if turn := arm.failed_turn:
            what = t("⚠️ Turn {turn}: {error}", turn=turn.number, error=describe_error(turn))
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
        return one_arm_note(run)
    if not all(arm.turns and not arm.turns[0].error for arm in run.arms):
        return Text()
    if comparable_arm(run) is None:
        return t("⚠️ The gateway did not confirm that memory was on in one arm and off in the other.")
    if others := other_differences(run):
        return t(
            "⚠️ Besides `MEMORY.md`, the arms differed in {files}.", files=join(t(", "), map(code, others))
        )
    if run.handed_back:
        return t("The gateway confirmed memory on and off. Both arms had the other workspace files.")
    return t("The gateway confirmed memory on and off.")


def _spent(run: Run) -> Text:
    tokens = sum(arm.tokens for arm in run.arms)
    return t("Tokens spent: {tokens}", tokens=format_count(tokens)) if tokens else Text()


def _setting(name: str, before: str | None, after: str | None) -> Text:
    if any(value and value.startswith("#") for value in (before, after)):
        return t("Changed: `{name}`", name=name)
    old, new = (t("not set") if value is None else code(value) for value in (before, after))
    return t("Changed: `{name}`, {old} → {new}", name=name, old=old, new=new)
