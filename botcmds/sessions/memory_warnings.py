"""What to say when MEMORY.md is left out of the prompt, or soon will be: the cause, then the way out."""

from botcmds.base.chat import Request
from botcmds.base.i18n import t
from botcmds.base.text import Text, plain
from botcmds.core.access import how_to_add_owner
from botcmds.core.call import Call
from botcmds.openclaw.channels.owners import openclaw_owners
from botcmds.openclaw.config.load import items
from botcmds.openclaw.memory.files import MemoryFile, Obstacle, loads_memory
from botcmds.openclaw.memory.trust import Trust, is_enforced
from botcmds.openclaw.view import View

CLEARING_REQUEST = "Write the word empty to {file}, then delete that file with apply_patch."
"""OpenClaw drops its record only when that tool deletes the file as its tools last wrote it."""


def memory_warnings(
    view: View, memory: MemoryFile, *, is_private: bool, owner: Request | None = None
) -> list[Text]:
    """Empty if the file is loaded and will stay so. `owner` is the request, if it may be the owner's."""
    now = obstacle_lines(memory)
    if now and not is_private:
        now = [t("The assistant does not get `MEMORY.md`."), ask_in_private()]
    return as_warning(now) + _risks(view, memory, is_private, owner)


def warnings_here(call: Call, memory: MemoryFile) -> list[Text]:
    """For a reply about the chat itself, which is silent about a file that could give it nothing."""
    if not _bears_on_chat(call, memory):
        return []
    if memory.obstacle is Obstacle.CODEX:  # That is how Codex works, and no fault.
        return risks_here(call, memory)
    return memory_warnings(call.view, memory, is_private=call.is_private, owner=possible_owner(call))


def risks_here(call: Call, memory: MemoryFile) -> list[Text]:
    """The same, for a reply that names the obstacle in its own way."""
    return (
        _risks(call.view, memory, call.is_private, possible_owner(call))
        if _bears_on_chat(call, memory)
        else []
    )


def possible_owner(call: Call) -> Request | None:
    """While OpenClaw has no owner, whoever writes in a DM may be the person who runs it."""
    is_unclaimed = not (_has_owner(call.view) or call.context.settings.owners or call.chat.is_group)
    return call.request if call.is_owner or is_unclaimed else None


def ask_in_private() -> Text:
    return t("The owner can send `/session why` in their DM for the details.")


def as_warning(lines: list[Text]) -> list[Text]:
    return [plain("⚠️ ") + lines[0], *lines[1:]] if lines else []


def obstacle_lines(memory: MemoryFile) -> list[Text]:
    """Why no chat gets the file, and the fix. Empty if nothing is in the way."""
    match memory.obstacle:
        case Obstacle.LOWER_CASE:
            return [
                t("This OpenClaw release loads only `MEMORY.md`, and the workspace has only `memory.md`."),
                t("Rename it to `MEMORY.md`."),
            ]
        case Obstacle.INJECTION_OFF:
            return [
                t('OpenClaw loads no workspace file while `contextInjection` is `"never"`.'),
                t("Remove that setting from its config."),
            ]
        case Obstacle.LINK_LEAVES:
            return [
                t("`MEMORY.md` is a link that leaves the workspace, so OpenClaw may not load it."),
                t("Put the real file in the workspace, and link to it from the other place."),
            ]
        case Obstacle.LINK:
            return [
                t("`MEMORY.md` is a link, and this OpenClaw release does not load one."),
                t("Put the real file in its place."),
            ]
        case Obstacle.TOO_LARGE:
            return [t("`MEMORY.md` is over 2 MB, so OpenClaw loads none of it."), t("Shorten it.")]
        case Obstacle.NO_BUDGET:
            return [
                t("The other workspace files leave no room for `MEMORY.md`."),
                t("Shorten them, or raise `agents.defaults.bootstrapTotalMaxChars`."),
            ]
        case Obstacle.UNTRUSTED:
            return [
                t(
                    "OpenClaw distrusts `{file}`, so it gives it to no chat. That happens when the assistant"
                    " writes it for a guest, after reading the web, or after an edit by hand.",
                    file=memory.path.name,
                ),
                _way_out(memory),
            ]
        case Obstacle.SANDBOX:
            return [
                t("The assistant runs in a sandbox, where this OpenClaw release does not load `MEMORY.md`."),
                t('Update OpenClaw, or set `sandbox.workspaceAccess` to `"rw"`, which lets it write there.'),
            ]
        case Obstacle.CODEX:
            return [
                t("On Codex, `MEMORY.md` is not loaded: the assistant has it only if it searches for it."),
                t("Put what it must always know in `USER.md` or `AGENTS.md`."),
            ]
        case None:
            return []


def risk_lines(view: View, memory: MemoryFile) -> list[Text]:
    """For a file with no obstacle: why it may be left out all the same, or soon will be, and the fix."""
    name = memory.path.name
    if not is_enforced(view):
        return []
    if memory.trust is Trust.UNKNOWN:
        return [
            t(
                "I cannot read OpenClaw's state database, so I cannot tell whether it loads `{file}`.",
                file=name,
            ),
            t("Ask again. If this stays, run botcmds as the user that runs OpenClaw."),
        ]
    if memory.trust is Trust.EDITED:
        cause = t(
            "`{file}` was changed by hand or by another program, so OpenClaw will leave it out of every"
            " chat once the assistant next writes to it.",
            file=name,
        )
        return [cause, _way_out(memory)]
    return []


def guest_lines(view: View, owner: Request | None) -> list[Text]:
    """If the owner's own turn would make OpenClaw distrust the file: that, and the fix."""
    if not is_enforced(view):
        return []
    if owner is None:
        fix = t("The owner can run `botcmds doctor` for the fix.")
        return [] if _has_owner(view) else [no_owner_line(), fix]
    chat, person = owner.chat, owner.sender.id
    if person.lower() in openclaw_owners(view, chat.channel, chat.account):
        return []
    cause = t(
        "`commands.ownerAllowFrom` does not name you, so OpenClaw takes you for a guest. Once the assistant"
        " writes to `MEMORY.md` for you, the file is left out of every chat."
    )
    return [cause, t("Is this your assistant? {step}", step=how_to_add_owner(view, chat.channel, person))]


def no_owner_line() -> Text:
    return t(
        "`commands.ownerAllowFrom` does not name the owner, so OpenClaw takes them for a guest. Once the"
        " assistant writes to `MEMORY.md` for a guest, the file is left out of every chat."
    )


def _has_owner(view: View) -> bool:
    return any(
        str(entry).strip() not in ("", "*") for entry in items(view.data, "commands", "ownerAllowFrom")
    )


def _bears_on_chat(call: Call, memory: MemoryFile) -> bool:
    is_loaded_here = loads_memory(call.view.traits, call.conversation.key, is_group=call.chat.is_group)
    # OpenClaw's record outlives the file, and holds for the next one of that name.
    return is_loaded_here and (memory.trust in (Trust.EDITED, Trust.UNTRUSTED) or memory.path.exists())


def _risks(view: View, memory: MemoryFile, is_private: bool, owner: Request | None) -> list[Text]:
    if memory.obstacle not in (None, Obstacle.UNTRUSTED, Obstacle.CODEX):
        return []
    lines = risk_lines(view, memory)
    if lines and not is_private:
        lines = [_public_risk(memory), ask_in_private()]
    return as_warning(lines) + as_warning(guest_lines(view, owner))


def _public_risk(memory: MemoryFile) -> Text:
    if memory.trust is Trust.UNKNOWN:
        return t("I cannot tell whether the assistant gets `MEMORY.md`.")
    return t("The assistant could lose `MEMORY.md` when it next writes to it.")


def _way_out(memory: MemoryFile) -> Text:
    return t(
        "Keep a copy of `{path}`. Send the assistant `{request}` Then read your copy, take out whatever"
        " you do not recognise, and put it back in the file's place.",
        path=memory.path,
        request=CLEARING_REQUEST.format(file=memory.path.name),
    )
