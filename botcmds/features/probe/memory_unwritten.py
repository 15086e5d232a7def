"""What to say of a fact that is in no pin and in none of the files that the assistant has."""

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.features.probe.memory_wording import fix, pin_it
from botcmds.openclaw.memory.triggers import write_triggers
from botcmds.openclaw.traces.setup import orphaned_memory, workspace_key
from botcmds.sessions.memory_warnings import obstacle_lines, warnings_here
from botcmds.sessions.next_prompt import Hindrance
from botcmds.sessions.search import describe
from botcmds.sessions.search.findings import Searcher
from botcmds.sessions.search.said import Line

_LOOKED_AT = 5


def unwritten(searcher: Searcher, words: str) -> Reply:
    call, workspace = searcher.call, searcher.prompt.memory
    if reply := _left_behind(searcher, words):
        return reply
    _require_readable(searcher)
    found = searcher.search(words, _LOOKED_AT, written=False)
    said = next((each for each in found if each.hit.has_all), None)
    told = []
    if said:
        source = describe.source(searcher, said.hit.found)
        told = [
            Text(),
            t("It was said, though:"),
            source,
            describe.quote(said, words),
            describe.standing(searcher, said),
        ]
    buttons = describe.buttons(searcher, said) if said else []
    searched = t("No line has all those words in the pins, the assistant's files or its daily notes.")
    if workspace.plugin:
        lines = [
            t("❔ I did not find it, but a plugin may have it"),
            searched,
            t(
                "`{plugin}` keeps memories in a store of its own, which I did not search.",
                plugin=workspace.plugin,
            ),
            *told,
            Text(),
            pin_it(),
        ]
        return Reply(lines, buttons=buttons, data={"found_in": None, "reach": "unknown"})
    triggers = write_triggers(call.view, call.conversation.agent)
    lines = [
        t("❌ I do not find it written down"),
        searched,
        *told,
        Text(),
        t("How OpenClaw writes to memory:"),
    ]
    for trigger in triggers:
        mark = plain("✅ " if trigger.is_on else "❌ ")
        lines.append(mark + join(" · ", [trigger.name, "" if trigger.is_on else code(trigger.key)]))
    if warnings := warnings_here(call, workspace.memory_file):
        lines += [Text(), *warnings]
    way_out = pin_it()
    if not triggers[0].is_on:
        way_out = fix(t("allow the `write` tool, which `{key}` takes away.", key=triggers[0].key))
    switches = {trigger.id: trigger.is_on for trigger in triggers}
    data: dict[str, object] = {"found_in": None, "reach": "unwritten", "triggers": switches}
    return Reply([*lines, Text(), way_out], buttons=buttons, data=data)


def _left_behind(searcher: Searcher, words: str) -> Reply | None:
    from botcmds.sessions.search.lines import lines_of_files

    call, agent = searcher.call, searcher.call.conversation.agent
    if (path := orphaned_memory(call.view, agent)) is None:
        return None
    hits = searcher.past.search(words, call.now, _LOOKED_AT, [lines_of_files([path])], said=False)
    line = next((hit.found for hit in hits if hit.has_all), None)
    if not isinstance(line, Line):
        return None
    key = workspace_key(call.view, agent)
    lines = [
        t("❌ It is written down, but in a file that the assistant no longer loads"),
        t("`{file}`, line {number}:", file=path, number=line.number),
        code(excerpt(line.text, 160)),
        t("The assistant's folder is now `{path}`.", path=call.view.workspace(agent)),
        fix(t("set `{key}` to `{path}`, or move the file.", key=key, path=path.parent)),
    ]
    return Reply(lines, data={"found_in": str(path), "reach": "not-loaded"})


def _require_readable(searcher: Searcher) -> None:
    """Otherwise, not finding it says nothing."""
    workspace = searcher.prompt.memory
    if not (folder := workspace.memory.path.parent).is_dir():
        raise Problem(t("I cannot find the assistant's workspace, `{path}`.", path=folder))
    if garbled := next((file for file in workspace.files if file.cause is Hindrance.ENCODING), None):
        cause = t(
            "I did not find it, but `{file}` is not UTF-8, so OpenClaw cannot read it either.",
            file=garbled.name,
        )
        raise Problem(cause, fix(t("save that file as UTF-8.")), finding="memory-not-utf8")
    if workspace.memory.cause is Hindrance.TOO_LARGE:
        raise Problem(*obstacle_lines(workspace.memory_file))
