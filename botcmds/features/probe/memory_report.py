"""A memory test for a phone: the side at fault, what each step showed, and the one thing to change."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Button, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.core.call import Call
from botcmds.features.probe.memory_findings import (
    MemoryCause,
    MemoryRun,
    MemoryVerdict,
    Retrieval,
    Saving,
    causes_of,
)
from botcmds.features.probe.replies import describe_error
from botcmds.openclaw.memory.triggers import write_triggers
from botcmds.openclaw.memory.workspace import Hindrance
from botcmds.sessions.advice import Advice, load_files, make_room
from botcmds.sessions.describe import format_count
from botcmds.sessions.memory_warnings import obstacle_lines, risks_here

_SHOWN_CHARACTERS = 80
_HEADLINES = {
    MemoryVerdict.HELD: gettext_noop("✅ Memory works: the assistant saves new facts and recalls old ones"),
    MemoryVerdict.WRITE: gettext_noop("❌ The fault is in saving: facts do not get written down"),
    MemoryVerdict.RETRIEVAL: gettext_noop(
        "❌ The fault is in recalling: what is written down does not come back"
    ),
    MemoryVerdict.INCONCLUSIVE: gettext_noop("❔ No verdict"),
}
_REASONS = {
    MemoryCause.NO_WRITE_TOOL: gettext_noop("The assistant is not allowed to write files."),
    MemoryCause.NEVER_SAVES: gettext_noop("It did not try to save a fact, even when told to remember it."),
    MemoryCause.WRONG_PLACE: gettext_noop("It saves to a place where no later conversation looks."),
    MemoryCause.ONLY_WHEN_ASKED: gettext_noop("It saves a fact only when told to remember it."),
    MemoryCause.NOT_LOADED: gettext_noop("`MEMORY.md` is not given to the assistant."),
    MemoryCause.CUT: gettext_noop("`MEMORY.md` is too long, so OpenClaw leaves out its middle."),
    MemoryCause.SEARCH_OFF: gettext_noop("Daily notes have to be searched, and memory search is off."),
    MemoryCause.NOT_SEARCHED: gettext_noop("The fact is in its notes, but it did not look there."),
    MemoryCause.NOT_FOUND: gettext_noop("It looked, but the search did not return the fact."),
    MemoryCause.NOT_USED: gettext_noop("It had the fact in front of it, and did not use it."),
    MemoryCause.NO_FACT: gettext_noop("Saving works, but the notes hold no fact that I could ask about."),
    MemoryCause.UNFINISHED: gettext_noop("The probe did not finish."),
}
_CHANGES = {
    MemoryCause.NEVER_SAVES: gettext_noop(
        "Add this line to `AGENTS.md`: “When I ask you to remember something, write it to MEMORY.md.”"
    ),
    MemoryCause.WRONG_PLACE: gettext_noop("Add this line to `AGENTS.md`: “Keep lasting facts in MEMORY.md.”"),
    MemoryCause.ONLY_WHEN_ASKED: gettext_noop(
        "Add this line to `AGENTS.md`: “Write lasting facts about me to MEMORY.md without being asked.”"
    ),
    MemoryCause.CUT: gettext_noop("Shorten `MEMORY.md`, or move what matters to its top."),
    MemoryCause.NOT_LOADED: gettext_noop("For the cause and its fix: `/session why`"),
    MemoryCause.SEARCH_OFF: gettext_noop("Turn memory search back on in OpenClaw's config."),
    MemoryCause.NOT_SEARCHED: gettext_noop(
        "Add this line to `AGENTS.md`: “Use memory_search before you answer a question about me.”"
    ),
    MemoryCause.NOT_FOUND: gettext_noop(
        "Give memory search an embedding provider: without one it finds only exact words, and little Chinese."
        " `openclaw memory status` shows what it has."
    ),
    MemoryCause.NO_FACT: gettext_noop("Save one with `/remember`, then test again."),
}


def memory_report(call: Call, run: MemoryRun, model_key: str) -> Reply:
    causes = causes_of(run)
    cause = causes[0] if causes else None
    verdict = cause.verdict if cause else MemoryVerdict.HELD
    fix = _fix(call, run, cause)
    headline = t(_HEADLINES[verdict])
    if cause is MemoryCause.ONLY_WHEN_ASKED:
        headline = t("⚠️ The weak spot is saving: some facts do not get written down")
    lines = [headline, *(t(_REASONS[each]) for each in causes[:1])]
    if run.error:
        lines.append(t("⚠️ {error}", error=describe_error(run.error)))
    lines += [Text(), *map(_saving, run.savings)]
    for retrieval in run.retrievals:
        lines += [Text(), *_retrieval(retrieval)]
    lines += [Text(), t("No file was changed: I blocked each attempt to save.")]
    if run.tokens:
        lines.append(t("Tokens spent: {tokens}", tokens=format_count(run.tokens)))
    change = [fix.line] if fix else _change(call, run, cause, model_key)
    if closing := change or risks_here(call, run.workspace.memory_file):
        lines += [Text(), *closing]
    buttons = [*(fix.buttons if fix else ()), Button(t("Test again"), "/probe memory")]
    data: dict[str, object] = {"verdict": verdict, "cause": cause, "causes": causes}
    data["saved"] = [{"asked": each.was_asked, "to": each.place or None} for each in run.savings]
    data["recalled"] = [_steps(each) | {"file": each.fact.file} for each in run.retrievals]
    return Reply(lines, ok=not run.error, buttons=buttons, data=data)


def _saving(saving: Saving) -> Text:
    how = t("A fact with “remember this”") if saving.was_asked else t("A fact said in passing")
    if not saving.place:
        return t("❌ {how}: no attempt to save it", how=how)
    mark, place = "✅" if saving.is_memory else "❌", excerpt(saving.place, _SHOWN_CHARACTERS)
    return plain(f"{mark} ") + t("{how}: it tried to save it to `{place}`", how=how, place=place)


def _steps(retrieval: Retrieval) -> dict[str, object]:
    return {
        "in_prompt": retrieval.fact.is_in_prompt,
        "searched": retrieval.was_searched,
        "found": retrieval.was_found,
        "used": retrieval.was_used,
    }


def _retrieval(retrieval: Retrieval) -> list[Text]:
    fact = retrieval.fact
    given = {True: t("already in sight"), False: t("not in sight"), None: t("perhaps in sight")}
    steps = [given[fact.is_in_prompt], t("searched for") if retrieval.was_searched else t("not searched for")]
    if retrieval.was_searched:
        steps.append(t("found by the search") if retrieval.was_found else t("not found by the search"))
    steps.append(t("used in the answer") if retrieval.was_used else t("not used in the answer"))
    mark = "✅" if retrieval.was_used else "❌"
    asked = plain(f"{mark} ") + t(
        "Asked about `{file}`, line {number}:", file=fact.file, number=fact.line_number
    )
    return [asked, code(excerpt(fact.blanked, _SHOWN_CHARACTERS)), join(" · ", steps)]


def _fix(call: Call, run: MemoryRun, cause: MemoryCause | None) -> Advice | None:
    memory = run.workspace.memory
    if cause not in (MemoryCause.CUT, MemoryCause.NOT_LOADED):
        return None
    if memory.cause is Hindrance.INJECTION_OFF:
        return load_files(call)
    is_capped = memory.cause in (Hindrance.FILE_CAP, Hindrance.TOTAL_CAP, Hindrance.NO_BUDGET)
    return make_room(call, memory.length) if is_capped else None


def _change(call: Call, run: MemoryRun, cause: MemoryCause | None, model_key: str) -> list[Text]:
    if cause is MemoryCause.NO_WRITE_TOOL:
        key = write_triggers(call.view, call.conversation.agent)[0].key
        return [t("Allow the `write` tool under `{key}` in OpenClaw's config.", key=key)]
    if cause is MemoryCause.NOT_USED:
        return [t("Set `{key}` to a model that follows its notes better.", key=model_key)]
    if cause is MemoryCause.NOT_LOADED and (lines := obstacle_lines(run.workspace.memory_file)):
        return lines
    return [t(_CHANGES[cause])] if cause in _CHANGES else []
