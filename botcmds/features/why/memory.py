"""What the assistant should know in every conversation and does not: its files, their search, a plugin."""

import re
from collections.abc import Iterator

from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.features.why.remedies import pin_it
from botcmds.openclaw.memory.files import NAME, find_profile
from botcmds.openclaw.traces.setup import missing_permission, orphaned_memory, workspace_key
from botcmds.sessions import advice
from botcmds.sessions.memory_warnings import ask_in_private, obstacle_lines
from botcmds.sessions.next_prompt import Hindrance, Reach, WorkspaceFile

_PINS_AND_HEADINGS = re.compile(
    r"<!-- botcmds:pins:start.*?<!-- botcmds:pins:end[^\n]*|^#[^\n]*", re.S | re.M
)
_CAPS = (Hindrance.FILE_CAP, Hindrance.TOTAL_CAP)


def find(evidence: Evidence) -> Iterator[Finding]:
    call, workspace = evidence.call, evidence.prompt.memory
    hindered = workspace.hindered[::-1]
    if any(file.cause is Hindrance.INJECTION_OFF for file in hindered) or _is_skipping(evidence):
        yield _no_files(evidence)
    else:
        yield from filter(None, (_file(evidence, file) for file in hindered))
    if workspace.memory.cause is not Hindrance.GROUP and not call.chat.is_group:
        yield from _moved(evidence)
    if at := evidence.turns.search_failed_at:
        line = t(
            "When the assistant searched its notes {when}, the search could not run.", when=call.when(at)
        )
        fix = t("The owner can run `openclaw memory status --deep`, then `openclaw memory index --force`.")
        yield Finding(Reason.MEMORY_SEARCH, Weight.FAULT, t("memory search is broken"), [line], fix, at)
    if workspace.plugin:
        yield _plugin(evidence, workspace.plugin)


def _is_skipping(evidence: Evidence) -> bool:
    setting = evidence.call.view.agent_setting(evidence.call.conversation.agent, "contextInjection")
    return setting == "continuation-skip" and evidence.turns.has_had_files


def _no_files(evidence: Evidence) -> Finding:
    call, title = evidence.call, t("{file} is not loaded here", file=NAME)
    if not call.is_private:
        return Finding(Reason.MEMORY_NOT_LOADED, Weight.FAULT, title, [], ask_in_private())
    if _is_skipping(evidence):
        line = t('With `contextInjection` at `"continuation-skip"`, only the first turn gets the files.')
    else:
        line = t('OpenClaw loads no workspace file while `contextInjection` is `"never"`.')
    fix = advice.load_files(call) or t("Remove that setting from its config.")
    return Finding(Reason.MEMORY_NOT_LOADED, Weight.FAULT, title, [line], fix)


def _file(evidence: Evidence, file: WorkspaceFile) -> Finding | None:
    """Sizes and reasons are for the owner's DM alone."""
    call, name = evidence.call, file.name
    if file.cause is Hindrance.GROUP:
        return _kept_from_groups(evidence, file)
    if file.cause is Hindrance.STALE:
        line = t("It has changed, and this release goes on sending it as it was when the conversation began.")
        title = t("{file} is out of date here", file=name)
        return Finding(Reason.MEMORY_STALE, Weight.POSSIBLE, title, [line], t("Send `/new` to start afresh."))
    if file.reach is Reach.UNKNOWN and file.cause is not Hindrance.UNREADABLE:
        return None
    public: list[Text]
    reason, title, public = Reason.MEMORY_NOT_LOADED, t("{file} is not loaded here", file=name), []
    if file.cause in _CAPS:
        reason, title = Reason.MEMORY_CUT, t("{file} is cut", file=name)
        public = [t("It is too long, so its middle never reaches the assistant.")]
    elif file.cause in (Hindrance.ENCODING, Hindrance.UNREADABLE):
        reason, title = Reason.MEMORY_UNREADABLE, t("{file} cannot be read", file=name)
        if file.cause is Hindrance.UNREADABLE and file.text:
            return None  # Only OpenClaw's record of it cannot be read, which the warnings say.
    weight = Weight.POSSIBLE if file.cause in (Hindrance.CODEX, Hindrance.UNREADABLE) else Weight.FAULT
    if not call.is_private:
        return Finding(reason, weight, title, public, ask_in_private())
    lines, fix = _details(evidence, file)
    return Finding(reason, weight, title, [*public, *lines], fix)


def _details(evidence: Evidence, file: WorkspaceFile) -> tuple[list[Text], Text | advice.Advice]:
    call, name = evidence.call, file.name
    match file.cause:
        case Hindrance.FILE_CAP | Hindrance.TOTAL_CAP | Hindrance.NO_BUDGET:
            lines = []
            if kept := sum(map(len, file.kept)):
                lines.append(
                    t("It has {size} characters, and {cap} fit.", size=f"{file.length:,}", cap=f"{kept:,}")
                )
            if file.cause is not Hindrance.FILE_CAP:
                lines.append(t("The other workspace files use up `bootstrapTotalMaxChars`."))
            return lines, advice.make_room(call, file.length, name) or t("Shorten it.")
        case Hindrance.ENCODING:
            return [t("It is not UTF-8, so the assistant gets it garbled.")], t(
                "Save `{path}` as UTF-8.", path=file.path
            )
        case Hindrance.UNREADABLE:
            line = t("I may not open it. If OpenClaw may not either, the assistant does not get it.")
            return [line], t("Check the permissions of `{path}`.", path=file.path)
        case Hindrance.SANDBOX:
            line = t("This chat runs in a sandbox, and this release does not copy the file there.")
            return [line], t(
                'Set `{key}` to `"rw"`, which lets the assistant write there.', key=file.fixes[0].key
            )
        case Hindrance.CODEX:
            line = t("On Codex, `MEMORY.md` is not loaded: the assistant has it only if it searches for it.")
            return [line], t("Pin what it must always know: `/remember to:me <fact>`")
    if file is evidence.prompt.memory.memory and (
        lines := obstacle_lines(evidence.prompt.memory.memory_file)
    ):
        return lines[:-1], lines[-1]
    if file.cause is Hindrance.UNTRUSTED:
        lines = obstacle_lines(
            find_profile(call.view, call.conversation.agent, evidence.prompt.memory.memory_file)
        )
        return lines[:-1], lines[-1]
    if file.cause is Hindrance.TOO_LARGE:
        return [t("It is over 2 MB, so OpenClaw loads none of it.")], t("Shorten it.")
    return [t("It is a link, which OpenClaw does not follow.")], t("Put the real file in its place.")


def _kept_from_groups(evidence: Evidence, file: WorkspaceFile) -> Finding | None:
    """That is by design. It is no news for a file of nothing but pins, or in a group that has its own."""
    if evidence.prompt.additions.pins or not _PINS_AND_HEADINGS.sub("", file.text).strip("\ufeff \t\r\n"):
        return None
    title, line = (
        t("{file} is not loaded here", file=NAME),
        t("This release gives MEMORY.md to private chats only."),
    )
    return Finding(
        Reason.MEMORY_NOT_LOADED,
        Weight.POSSIBLE,
        title,
        [line],
        t("Pin it for this chat: `/remember <fact>`"),
    )


def _moved(evidence: Evidence) -> Iterator[Finding]:
    call, agent, memory = evidence.call, evidence.call.conversation.agent, evidence.prompt.memory.memory
    if (orphan := orphaned_memory(call.view, agent)) is None:
        return
    weight = Weight.FAULT if memory.reach is Reach.MISSING else Weight.POSSIBLE
    title = t("MEMORY.md was left behind")
    if not call.is_private:
        yield Finding(Reason.WORKSPACE_MOVED, weight, title, [], ask_in_private())
        return
    line = t(
        "The assistant now works in `{folder}`, and no longer loads `{path}`.",
        folder=memory.path.parent,
        path=orphan,
    )
    fix = t(
        "Set `{key}` to `{folder}`, or move the notes over.",
        key=workspace_key(call.view, agent),
        folder=orphan.parent,
    )
    yield Finding(Reason.WORKSPACE_MOVED, weight, title, [line], fix)


def _plugin(evidence: Evidence, name: str) -> Finding:
    call, title = evidence.call, t("a memory plugin")
    key = missing_permission(call.view, name)
    weight = Weight.FAULT if key else Weight.POSSIBLE
    if not call.is_private:
        line = t("A plugin keeps the assistant's memory in a store that I cannot search.")
        return Finding(Reason.MEMORY_PLUGIN, weight, title, [line], ask_in_private() if key else pin_it())
    lines = [
        t(
            "The plugin `{name}` keeps the assistant's memory in its own store, which I have not searched.",
            name=name,
        )
    ]
    if key is None:
        return Finding(Reason.MEMORY_PLUGIN, weight, title, lines, pin_it())
    lines.append(t("It lacks a permission, so it cannot save or recall anything by itself."))
    return Finding(Reason.MEMORY_PLUGIN, weight, title, lines, t("Set `{key}` to `true`.", key=key))
