"""Wording a finding: when, where and who, and why the assistant does not see it."""

from botcmds.base.chat import Chat
from botcmds.base.i18n import t
from botcmds.base.reply import Button
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.core.call import Call
from botcmds.openclaw.channels.keys import kind_of, room_of
from botcmds.openclaw.stores.labels import title_of
from botcmds.sessions.describe import name_channel
from botcmds.sessions.next_prompt import Cause, Hindrance, Holds, Seen, Sight, WorkspaceFile
from botcmds.sessions.search.findings import Apart, Finding, Searcher
from botcmds.sessions.search.said import Line, Said

REMEMBER_PREFIX = "found:"
_QUOTED, _NAMED = 200, 40
_LONGEST_PIN = 1000
_BEFORE_MATCH = 40


def quote(finding: Finding, typed: str) -> Text:
    """Of a long text, the part that has most of the words."""
    from botcmds.sessions.search.terms import normal, terms_of

    text, wanted = " ".join(finding.hit.found.text.split()), terms_of(normal(typed))
    if len(text) <= _QUOTED:
        return code(text)
    starts = range(0, max(len(text) - _QUOTED + _BEFORE_MATCH, 1), _BEFORE_MATCH)
    start = max(
        starts, key=lambda at: len(wanted & terms_of(normal(text[at : at + _QUOTED - _BEFORE_MATCH])))
    )
    return code(excerpt("…" * bool(start) + text[start:], _QUOTED))


def source(searcher: Searcher, found: Said | Line) -> Text:
    """`You · yesterday 14:02 · this chat`."""
    call = searcher.call
    if isinstance(found, Said):
        when = call.when(found.message.at) if found.message.at else ""
        return join(" · ", [_who(searcher, found), when, _where(call, found)])
    if pin := found.pin:
        where = _name_group(pin.group) if pin.group else t("this chat")
        return join(" · ", [t("Pin `{id}`", id=pin.label), pin.day, where])
    where = t("`{file}`, line {number}", file=file_name(searcher, found), number=found.number)
    return join(" · ", [where, t("file saved {when}", when=call.when(found.at))])


def file_name(searcher: Searcher, line: Line) -> str:
    return line.path.relative_to(searcher.prompt.memory.memory.path.parent).as_posix() if line.path else ""


def standing(searcher: Searcher, finding: Finding) -> Text:
    """Whether the assistant sees it, and why not."""
    found, sight = finding.hit.found, finding.sight
    if finding.seen:
        if sight and sight.how is Seen.QUOTED:
            return t("✅ The assistant still sees it, but only for a few more messages.")
        return t("✅ The assistant sees it.")
    if finding.seen is None:
        return plain("❔ ") + (_doubt(sight) if sight else why_not_loaded(finding.file))
    if finding.cause is Apart.OTHER_CHAT:
        reason = t("Each chat has its own conversation, so the assistant does not get it here.")
    elif sight:
        reason = _why_lost(searcher.call, finding.cause, sight)
    elif isinstance(found, Line) and found.pin and not finding.file:
        reason = t("Pins need the bridge to reach the assistant. The owner can run `botcmds doctor`.")
    else:
        reason = why_not_loaded(finding.file)
    return plain("❌ ") + reason


def why_not_loaded(file: WorkspaceFile | None) -> Text:
    """No file stands for a daily note."""
    match file.cause if file else None:
        case None if not file:
            return t("Notes are not sent with each message. The assistant has to think of searching them.")
        case Hindrance.FILE_CAP | Hindrance.TOTAL_CAP:
            return t("The file is too long, and OpenClaw leaves this part out.")
        case Hindrance.CODEX:
            return t("On Codex this file is not sent with each message. The assistant has to search it.")
        case Hindrance.SANDBOX:
            return t("This chat runs in a sandbox, which does not load this file from the workspace.")
        case Hindrance.STALE:
            return t(
                "This release keeps the file as it was when the conversation began, and it has changed since."
            )
        case Hindrance.PLUGIN | Hindrance.UNREADABLE:
            return t("I cannot tell whether OpenClaw loads this file. `/context list` shows what it loads.")
    return t("OpenClaw does not load this file here. `/session why` says why.")


def restore_command(searcher: Searcher, finding: Finding) -> str | None:
    found = finding.hit.found
    if finding.cause is Apart.OTHER_CHAT and searcher.has_company:
        return None  # The others would get that chat's words.
    return f"/session resume at {found.ref}" if isinstance(found, Said) and not finding.seen else None


def buttons(searcher: Searcher, finding: Finding, number: int | None = None) -> list[Button]:
    """`number` tells several findings' buttons apart."""
    found, offered = finding.hit.found, []
    if command := restore_command(searcher, finding):
        offered.append(
            Button(t("Bring {number} back", number=number) if number else t("Bring it back"), command)
        )
    is_kept = isinstance(found, Line) and (finding.seen or (found.pin and not found.pin.group))
    if _may_pin(searcher) and not is_kept and len(found.text) <= _LONGEST_PIN:
        label = t("Remember {number}", number=number) if number else t("Remember it")
        offered.append(Button(label, f"/remember {REMEMBER_PREFIX}{found.ref}"))
    return offered


def _may_pin(searcher: Searcher) -> bool:
    call = searcher.call
    is_allowed = searcher.past.reader.is_admin or call.context.settings.members_may_pin
    return call.is_owner or (is_allowed and not call.conversation.is_shared)


def _who(searcher: Searcher, said: Said) -> Text:
    message = said.message
    if not message.is_user:
        return t("The assistant")
    is_theirs_alone = not room_of(said.key) and (message.sender_id or not searcher.has_company)
    if message.sender_id.lower() in searcher.past.reader.ids or is_theirs_alone:
        return t("You")
    return code(excerpt(name, _NAMED)) if (name := message.sender_name or message.sender_id) else t("Someone")


def _where(call: Call, said: Said) -> Text:
    if said.key == call.conversation.key:
        return t("an earlier conversation here") if said.ended_by else t("this conversation")
    if room := room_of(said.key):
        entry = call.view.store(said.agent).get(said.key)
        return _name_group(room, title_of(entry) if entry else "")
    channel, _ = kind_of(said.key, "main") or ("", None)
    return t("your DM on {channel}", channel=name_channel(channel)) if channel else t("another DM of yours")


def _name_group(group: Chat, title: str = "") -> Text:
    name = code(excerpt(title, _NAMED) or group.id)
    return t("a topic of the group {name}", name=name) if group.thread else t("the group {name}", name=name)


def _doubt(sight: Sight) -> Text:
    if sight.doubt:
        return t("I cannot tell what the assistant is sent in this chat. `/session why` says why.")
    if sight.cause:
        return t("OpenClaw is about to shorten this conversation, and decides only then what stays.")
    return t("It has had no answer yet, so OpenClaw may leave it out.")


def _why_lost(call: Call, cause: Cause | Apart | None, sight: Sight) -> Text:
    match cause:
        case Cause.COMPACTION if sight.holds is Holds.SOME:
            reason = t("Older messages were replaced by a summary, which has only some of these words.")
        case Cause.COMPACTION:
            reason = t("Older messages were replaced by a summary, and the summary leaves this out.")
        case Cause.HISTORY_LIMIT:
            reason = t("A history limit lets only the latest messages through.")
        case Cause.LOAD_LIMIT:
            reason = t("The conversation is so long that OpenClaw loads only its end.")
        case Cause.RESET_DAILY:
            reason = t("The conversation was ended by the daily reset.")
        case Cause.RESET_IDLE:
            reason = t("The conversation was ended by a reset after a silence.")
        case Cause.RESET_TIMEOUT:
            reason = t("The conversation was ended by an admin's timeout.")
        case Cause.RESET_NEW | Cause.RESET_RESET | Cause.RESET_DELETED:
            reason = t("Someone started a new conversation since.")
        case _:
            reason = t("The conversation has started afresh since.")
    return t("{reason} ({when})", reason=reason, when=call.when(sight.at)) if sight.at else reason
