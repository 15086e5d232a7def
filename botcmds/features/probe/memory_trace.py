"""/probe memory with words: follow a fact from where it should have been written to this chat's prompt."""

from dataclasses import replace
from functools import partial

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code
from botcmds.core.call import Call
from botcmds.features.probe.memory_unwritten import unwritten
from botcmds.features.probe.memory_wording import fix, pin_it
from botcmds.openclaw.memory.files import NAME, PROFILE_NAME, find_profile
from botcmds.openclaw.memory.triggers import can_search
from botcmds.openclaw.traces.turns import read_turns
from botcmds.sessions import advice
from botcmds.sessions.memory_warnings import as_warning, obstacle_lines, risk_lines, risks_here, warnings_here
from botcmds.sessions.next_prompt import Hindrance, WorkspaceFile
from botcmds.sessions.search import describe
from botcmds.sessions.search.findings import Finding, Searcher, answer_by_searching, answer_from_writing
from botcmds.sessions.search.said import Line

_LONGEST_WORDS = 200
_LOOKED_AT = 20


def read_words(call: Call) -> str:
    if not any(map(str.isalnum, call.arguments)) or len(call.arguments) > _LONGEST_WORDS:
        raise call.misuse(
            t("Give a few words from the fact, in at most {limit} characters.", limit=_LONGEST_WORDS)
        )
    return call.arguments


async def follow_fact(call: Call, words: str) -> Reply:
    written = await answer_from_writing(call, partial(_follow, words))
    return written or await answer_by_searching(call, lambda searcher: unwritten(searcher, words))


def _follow(words: str, searcher: Searcher) -> Reply | None:
    call, workspace = searcher.call, searcher.prompt.memory
    findings = [each for each in searcher.search(words, _LOOKED_AT, said=False) if each.hit.has_all]
    if not findings:
        return None
    finding = max(findings, key=lambda each: (bool(each.seen), each.seen is None, each.file is not None))
    line = finding.hit.found
    assert isinstance(line, Line)
    reach, verdict = _verdict(searcher, finding, line)
    headline, *reasons = verdict.lines
    if line.pin:
        name, where = line.pin.label, describe.source(searcher, line)
    else:
        name = describe.file_name(searcher, line)
        where = t("`{file}`, line {number}:", file=name, number=line.number)
    warn = risks_here if finding.file is workspace.memory else warnings_here
    warnings = warn(call, workspace.memory_file)
    return Reply(
        [
            headline,
            where,
            describe.quote(finding, words),
            *reasons,
            *([Text(), *warnings] if warnings else []),
        ],
        buttons=verdict.buttons,
        data={"found_in": name, "reach": reach},
    )


def _verdict(searcher: Searcher, finding: Finding, line: Line) -> tuple[str, Reply]:
    file = finding.file
    if finding.seen:
        return "prompt", _in_prompt(searcher, finding)
    if file is None and line.pin:
        headline = (
            t("⚠️ It is pinned, but not for this chat")
            if line.pin.group
            else t("❌ It is pinned, but does not reach the assistant")
        )
        reply = Reply(
            [headline, describe.standing(searcher, finding)], buttons=describe.buttons(searcher, finding)
        )
        return "other-chat" if line.pin.group else "not-loaded", reply
    if file is None or (file.cause is Hindrance.CODEX and file.is_only_searchable):
        reach, reply = _searchable(searcher, file)
        return reach, replace(reply, buttons=describe.buttons(searcher, finding) if file is None else ())
    if file.cause is Hindrance.STALE:
        headline = t("⚠️ It is written down, but this conversation has an older copy")
        return "stale", Reply([headline, describe.why_not_loaded(file), fix(t("send `/new`."))])
    if finding.seen is None:
        headline = t("❔ It is written down, but I cannot tell whether that file is loaded")
        return "unknown", Reply(
            [headline, t("`/context list` shows what OpenClaw loads."), *_profile_risks(searcher, file)]
        )
    if file.lost:
        return "cut", _cut(searcher.call, file)
    return "not-loaded", _not_loaded(searcher, file)


def _in_prompt(searcher: Searcher, finding: Finding) -> Reply:
    lines = [t("✅ It is written down, and it reaches this chat's prompt")]
    if finding.file is searcher.prompt.memory.memory and not searcher.call.view.traits.memory_in_groups:
        lines.append(t("Groups never load this file: use `/remember` there."))
    lines.append(t("If the assistant still misses it, the model is ignoring it: word it as a plain rule."))
    return Reply([*lines, *_profile_risks(searcher, finding.file)])


def _profile_risks(searcher: Searcher, file: WorkspaceFile | None) -> list[Text]:
    if file is None or file.name != PROFILE_NAME:
        return []
    call = searcher.call
    profile = find_profile(call.view, call.conversation.agent, searcher.prompt.memory.memory_file)
    return as_warning(risk_lines(call.view, profile))


def _not_loaded(searcher: Searcher, file: WorkspaceFile) -> Reply:
    call, source = searcher.call, searcher.prompt.memory.memory_file
    if file.name == PROFILE_NAME:
        source = find_profile(call.view, call.conversation.agent, source)
    lines = [t("❌ It is written down, but that file is not loaded here")]
    if file.cause is Hindrance.SANDBOX:
        way_out = t("send `/remember to:me` followed by the fact, which needs no file.")
        return Reply([*lines, describe.why_not_loaded(file), fix(way_out)])
    if file.name.upper() in (NAME.upper(), PROFILE_NAME.upper()) and (obstacle := obstacle_lines(source)):
        return Reply([*lines, obstacle[0], fix(obstacle[1])])
    return Reply([*lines, describe.why_not_loaded(file)])


def _cut(call: Call, file: WorkspaceFile) -> Reply:
    reason = t(
        "The file has {length} characters and {cap} fit, so OpenClaw leaves out its middle.",
        length=file.length,
        cap=sum(map(len, file.kept)),
    )
    lines = [t("❌ It is written down, but cut from this chat's prompt"), reason]
    lines.append(fix(t("move the line to the top of the file.")))
    if room := advice.make_room(call, file.length, file.name):
        return Reply([*lines, room.line, code(", ".join(room.keys))], buttons=room.buttons)
    return Reply(lines)


def _searchable(searcher: Searcher, file: WorkspaceFile | None) -> tuple[str, Reply]:
    """No file stands for a daily note."""
    call, pointer = searcher.call, searcher.prompt.conversation.pointer
    way_out = (
        fix(t("send `/remember to:me` followed by the fact, which needs no file.")) if file else pin_it()
    )
    if not can_search(call.view, call.conversation.agent):
        return "not-loaded", Reply([t("❌ It is only in the daily notes, and memory search is off"), way_out])
    if failed_at := read_turns(call.conversation.store, pointer).search_failed_at:
        headline = t("❌ It is written down, but memory search is broken, so the assistant cannot find it")
        reason = t("Its last search, {when}, reported that it cannot run.", when=call.when(failed_at))
        repair = fix(t("run `openclaw memory status --deep`, which says what search needs."))
        return "not-loaded", Reply([headline, reason, repair])
    headline = (
        t("⚠️ It is written down, but only searchable")
        if file
        else t("⚠️ It is only in the daily notes, so only searchable")
    )
    return "searchable", Reply([headline, describe.why_not_loaded(file), way_out])
