"""What to say when MEMORY.md is left out of the prompt, or soon will be: the cause, then the way out."""

from botcmds.chat import Request
from botcmds.i18n import t
from botcmds.openclaw.admission import names
from botcmds.openclaw.config import items
from botcmds.openclaw.memory import MemoryFile, Obstacle
from botcmds.openclaw.trust import Trust, is_enforced
from botcmds.openclaw.view import View
from botcmds.text import Text, plain

CLEARING_REQUEST = "Write the word empty to {file}, then delete that file with apply_patch."
"""OpenClaw drops its record only when that tool deletes the file as its tools last wrote it."""


def memory_warnings(
    view: View, memory: MemoryFile, *, is_private: bool, owner: Request | None = None
) -> list[Text]:
    """Empty if the file is loaded and will stay so. `owner` is the request, if an owner of ours made it."""
    lines = obstacle_lines(memory) or risk_lines(view, memory, owner)
    if lines and not is_private:
        lines = [
            t("The assistant does not get `MEMORY.md`.")
            if memory.obstacle
            else t("The assistant could lose `MEMORY.md` when it next writes to it."),
            t("The owner can send `/session why` in their DM for the details."),
        ]
    return _as_warning(lines)


def obstacle_warning(memory: MemoryFile) -> list[Text]:
    return _as_warning(obstacle_lines(memory))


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
        case None:
            return []


def risk_lines(view: View, memory: MemoryFile, owner: Request | None) -> list[Text]:
    """Why the assistant's next write would make OpenClaw distrust the file, and the fix."""
    if not (view.rules.memory_guard and is_enforced(view)):
        return []
    if memory.trust is Trust.EDITED:
        cause = t(
            "`{file}` was changed by hand or by another program, so OpenClaw will leave it out of every"
            " chat once the assistant next writes to it.",
            file=memory.path.name,
        )
        return [cause, _way_out(memory)]
    named = items(view.data, "commands", "ownerAllowFrom")
    if names(named, owner.chat.channel, owner.sender) if owner else named:
        return []
    cause = t(
        "`commands.ownerAllowFrom` does not name you, so OpenClaw takes you for a guest. Once the assistant"
        " writes to `MEMORY.md` for you, the file is left out of every chat."
    )
    entry = f"{owner.chat.channel}:{owner.sender.id}" if owner else "<channel>:<id>"
    return [cause, t('Add `"{entry}"` to that list in OpenClaw\'s config.', entry=entry)]


def _way_out(memory: MemoryFile) -> Text:
    return t(
        "Keep a copy of `{path}`. Send the assistant `{request}` Then read your copy, take out whatever"
        " you do not recognise, and put it back in the file's place.",
        path=memory.path,
        request=CLEARING_REQUEST.format(file=memory.path.name),
    )


def _as_warning(lines: list[Text]) -> list[Text]:
    return [plain("⚠️ ") + lines[0], *lines[1:]] if lines else []
