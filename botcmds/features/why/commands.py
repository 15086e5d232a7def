"""/session why: why the assistant forgot, from the evidence and with no model call."""

import asyncio
import sqlite3
from contextlib import suppress

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, join, plain
from botcmds.core.call import Call
from botcmds.features.why import elsewhere, leftovers, memory, models, moved, passing, resets, shortened
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Weight, ranked
from botcmds.features.why.overdue import overdue_reset
from botcmds.sessions.advice import Advice
from botcmds.sessions.autorecall import is_autorecall_on
from botcmds.sessions.describe_resets import reset_data
from botcmds.sessions.memory_warnings import risks_here
from botcmds.sessions.next_prompt import next_prompt_here
from botcmds.sessions.reset_log import resets_here

_SEARCHES = (
    shortened.find,
    resets.find,
    leftovers.find,
    leftovers.archived,
    moved.find,
    models.find,
    memory.find,
    elsewhere.find,
    passing.find,
)
_TOLD_IN_FULL = 4
_MOST_BUTTONS = 4


async def why(call: Call) -> Reply:
    await leftovers.record_overflow(call, await resets_here(call, 1))
    is_recalling = False
    with suppress(sqlite3.Error):  # The rest needs no database of ours.
        is_recalling = is_autorecall_on(call.context.db, call.conversation)
    return await asyncio.to_thread(_answer, Evidence(call, await next_prompt_here(call), is_recalling))


def _answer(evidence: Evidence) -> Reply:
    call, reset = evidence.call, evidence.reset
    found = ranked([finding for search in _SEARCHES for finding in search(evidence)], call.now)
    likeliest = found[0] if found and found[0].weight_at(call.now) < Weight.POSSIBLE else None
    told, rest = found[:_TOLD_IN_FULL], found[_TOLD_IN_FULL:]
    blocks = [] if likeliest else [_nothing(evidence, found)]
    blocks += [_block(_heading(each, call.now, is_first=each is likeliest), each) for each in told]
    if rest:
        blocks.append([t("Less likely: {causes}", causes=join(t("; "), [each.title for each in rest]))])
    if overdue := overdue_reset(evidence):
        blocks.append(_block(plain("⏭️ ") + overdue.title, overdue))
    blocks.append(risks_here(call, evidence.prompt.memory.memory_file))
    if not (likeliest and likeliest.weight is Weight.LOSS):
        blocks.append([t("To test where it forgets: `/probe`")])
    data: dict[str, object] = {
        "causes": list(dict.fromkeys(each.id for each in found)),
        "most_likely": likeliest.id if likeliest else None,
        "findings": [overdue.id] if overdue else [],
        "last_reset": reset_data(reset, call.view.zone) if reset else None,
    }
    buttons = {button.command: button for each in told for button in each.all_buttons}
    lines = [line for block in filter(None, blocks) for line in (Text(), *block)][1:]
    return Reply(lines, buttons=list(buttons.values())[:_MOST_BUTTONS], data=data)


def _heading(finding: Finding, now: int, *, is_first: bool) -> Text:
    if is_first:
        return t("🔎 Most likely: {cause}", cause=finding.title)
    match finding.weight_at(now):
        case Weight.OLD:
            return t("Longer ago: {cause}", cause=finding.title)
        case Weight.POSSIBLE:
            return t("Possibly: {cause}", cause=finding.title)
    return t("Also: {cause}", cause=finding.title)


def _block(heading: Text, finding: Finding) -> list[Text]:
    fix = finding.fix.line if isinstance(finding.fix, Advice) else finding.fix
    return [heading, *filter(None, finding.lines), *([t("Fix: {fix}", fix=fix)] if fix else [])]


def _nothing(evidence: Evidence, found: list[Finding]) -> list[Text]:
    call, entry = evidence.call, evidence.entry
    if any(each.weight is Weight.LOSS for each in found):
        return [t("🔎 Nothing recent explains it")]
    headline = t("🔎 Nothing that I can see explains it")
    apart = t("What was said in another chat or topic is not part of it.")
    if entry is None:
        return [headline, t("This chat's conversation has not begun yet."), apart]
    if entry.started_at is None:
        return [headline, t("I see no reset and no compaction in this conversation.")]
    since = t("This conversation has run since {when}, and I see no reset.", when=call.when(entry.started_at))
    return [headline, since, apart]
