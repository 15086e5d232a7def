"""/probe memory: follow a fact from where it should have been written to this chat's prompt."""

import asyncio
from dataclasses import replace
from itertools import chain
from pathlib import Path

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.core.call import Call
from botcmds.features.memory_trace.search import Hit, daily_notes, find_lines, is_garbled, terms_of
from botcmds.openclaw.memory.files import (
    MAX_BYTES,
    MemoryFile,
    file_cap,
    find_memory,
    find_profile,
    is_in_doubt,
    loaded_length,
)
from botcmds.openclaw.memory.triggers import can_search, write_triggers
from botcmds.sessions.memory_warnings import as_warning, obstacle_lines, risk_lines, risks_here, warnings_here

_LONGEST_WORDS = 200
_FAIR_SHARE = 2 / 3


def read_terms(call: Call) -> list[str]:
    if not call.is_private:
        raise Problem(t("That reads your private memory, so ask me in a DM."), finding="needs-dm")
    terms = terms_of(call.arguments)
    if not terms or len(call.arguments) > _LONGEST_WORDS:
        raise call.misuse(
            t("Give a few words from the fact, in at most {limit} characters.", limit=_LONGEST_WORDS)
        )
    return terms


async def memory(call: Call, terms: list[str]) -> Reply:
    return await asyncio.to_thread(_follow, call, call.conversation.agent, terms)


def _follow(call: Call, agent: str, terms: list[str]) -> Reply:
    long_term = find_memory(call.view, agent)
    workspace = long_term.path.parent
    if not workspace.is_dir():
        raise Problem(t("I cannot find the assistant's workspace, `{path}`.", path=workspace))
    profile = find_profile(call.view, agent, long_term)
    found = [(file, hit) for file in (long_term, profile) for hit in find_lines(file.path, terms)]
    if found:
        loaded = {file.path: (file, hit.text) for file, hit in found if not file.obstacle}
        kept = {path: file.kept(text) for path, (file, text) in loaded.items()}
        whole = ((file, hit) for file, hit in found if _is_within(hit, kept.get(file.path, [])))
        reaching = next(whole, None)
        file, hit = reaching or found[0]
        if reaching:
            reply = _in_prompt(call, file, hit)
        else:
            reply = _not_loaded(file, hit) if file.obstacle else _cut(call, agent, file, hit)
        return _with(reply, (risks_here if file is long_term else warnings_here)(call, long_term))
    notes = daily_notes(workspace)
    if note := next(chain.from_iterable(find_lines(path, terms) for path in notes), None):
        return _with(_only_in_notes(call, agent, note, workspace), warnings_here(call, long_term))
    return _unwritten(call, agent, long_term, len(notes))


def _with(reply: Reply, warnings: list[Text]) -> Reply:
    return replace(reply, lines=[*reply.lines, Text(), *warnings]) if warnings else reply


def _is_within(hit: Hit, parts: list[range]) -> bool:
    return any(part.start <= hit.span.start and hit.span.stop <= part.stop for part in parts)


def _found(headline: Text, hit: Hit, name: str, reach: str, lines: list[Text]) -> Reply:
    where = t("`{file}`, line {number}:", file=name, number=hit.number)
    data: dict[str, object] = {"found_in": name, "reach": reach}
    return Reply([headline, where, code(excerpt(hit.line, 160)), *lines], data=data)


def _fix(fix: Text) -> Text:
    return t("Fix: {fix}", fix=fix)


def _pin_it() -> Text:
    return _fix(t("send `/remember` followed by the fact, which puts it in `MEMORY.md`."))


def _in_prompt(call: Call, file: MemoryFile, hit: Hit) -> Reply:
    entry, name = call.conversation.entry, file.path.name
    sizes = entry.injected_sizes(name) if entry else []
    if not file.traits.memory_reloads and sizes and sizes != [loaded_length(hit.text)]:
        lines = [
            t("This release keeps the file as it was when the conversation began, and it has changed since."),
            _fix(t("send `/new`.")),
        ]
        return _found(
            t("⚠️ It is written down, but this conversation has an older copy"), hit, name, "stale", lines
        )
    risks = as_warning(risk_lines(call.view, file)) if name == "USER.md" else []
    if is_in_doubt(call.view, file):
        headline = t("❔ It is written down, but I cannot tell whether that file is loaded")
        return _found(
            headline, hit, name, "unknown", [t("`/context list` shows what OpenClaw loads."), *risks]
        )
    lines = []
    if name != "USER.md" and not file.traits.memory_in_groups:
        lines.append(t("Groups never load this file: use `/remember` there."))
    lines.append(t("If the assistant still misses it, the model is ignoring it: word it as a plain rule."))
    return _found(
        t("✅ It is written down, and it reaches this chat's prompt"), hit, name, "prompt", [*lines, *risks]
    )


def _not_loaded(file: MemoryFile, hit: Hit) -> Reply:
    reason, fix = obstacle_lines(file)
    headline = t("❌ It is written down, but that file is not loaded here")
    return _found(headline, hit, file.path.name, "not-loaded", [reason, _fix(fix)])


def _cut(call: Call, agent: str, file: MemoryFile, hit: Hit) -> Reply:
    name, length = file.path.name, loaded_length(hit.text)
    reason = t(
        "The file has {length} characters and {cap} fit, so OpenClaw leaves out its middle.",
        length=length,
        cap=file.cap,
    )
    total = call.view.agent_setting(agent, "bootstrapTotalMaxChars") or file.traits.memory_total_cap
    # A higher cap helps only if it is the one that binds, and the other files keep ample room.
    if file.cap == file_cap(call.view, agent, "MEMORY.md") and (not total or length <= total * _FAIR_SHARE):
        fix = t(
            "move the line to the top, or raise `agents.defaults.bootstrapMaxChars` to {length}.",
            length=length,
        )
    else:
        fix = t("move the line to the top of the file.")
    headline = t("❌ It is written down, but cut from this chat's prompt")
    return _found(headline, hit, name, "cut", [reason, _fix(fix)])


def _only_in_notes(call: Call, agent: str, hit: Hit, workspace: Path) -> Reply:
    name = hit.path.relative_to(workspace).as_posix()
    if can_search(call.view, agent):
        headline = t("⚠️ It is only in the daily notes, so only searchable")
        reason = t("Notes are not sent with each message. The assistant has to think of searching them.")
        return _found(headline, hit, name, "searchable", [reason, _pin_it()])
    headline = t("❌ It is only in the daily notes, and memory search is off")
    return _found(headline, hit, name, "not-loaded", [_pin_it()])


def _unwritten(call: Call, agent: str, long_term: MemoryFile, notes: int) -> Reply:
    paths = (long_term.path, long_term.path.with_name("USER.md"))
    if garbled := next(filter(is_garbled, paths), None):
        cause = t(
            "I did not find it, but `{file}` is not UTF-8, so OpenClaw cannot read it either.",
            file=garbled.name,
        )
        raise Problem(cause, _fix(t("save that file as UTF-8.")), finding="memory-not-utf8")
    if long_term.path.is_file() and long_term.path.stat().st_size > MAX_BYTES:
        raise Problem(*obstacle_lines(long_term))
    triggers = write_triggers(call.view, agent)
    lines = [
        t("❌ It was never written down: the fault is on the write side"),
        t("No line has all those words in `MEMORY.md`, `USER.md` or the daily notes ({notes}).", notes=notes),
        Text(),
        t("How OpenClaw writes to memory:"),
    ]
    for trigger in triggers:
        mark = plain("✅ " if trigger.is_on else "❌ ")
        lines.append(mark + join(" · ", [trigger.name, "" if trigger.is_on else code(trigger.key)]))
    if warnings := warnings_here(call, long_term):
        lines += [Text(), *warnings]
    fix = _pin_it()
    if not triggers[0].is_on:
        fix = _fix(t("allow the `write` tool, which `{key}` takes away.", key=triggers[0].key))
    switches = {trigger.id: trigger.is_on for trigger in triggers}
    return Reply([*lines, Text(), fix], data={"found_in": None, "reach": "unwritten", "triggers": switches})
