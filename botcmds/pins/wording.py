"""What replies say about a pin: who sees it, from when, and how full the file is."""

from botcmds.call import Call
from botcmds.i18n import t
from botcmds.openclaw.memory import MemoryFile, Obstacle
from botcmds.pins.pin import Pin
from botcmds.running import is_running
from botcmds.text import Text, code, excerpt, plain

_EXCERPT = 60


def pin_line(pin: Pin) -> Text:
    return code(pin.label) + " " + code(excerpt(pin.text, _EXCERPT))


def rewrite_notice() -> Text:
    return t("📌 `MEMORY.md` was rewritten and lost pins, so I put them back. To remove one, use `/forget`.")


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
        case None:
            return []


def obstacle_warning(memory: MemoryFile) -> list[Text]:
    lines = obstacle_lines(memory)
    return [plain("⚠️ ") + lines[0], *lines[1:]] if lines else []


def file_audience(call: Call, memory: MemoryFile) -> list[Text]:
    if memory.obstacle:
        return obstacle_warning(memory)
    rules = call.view.possible_rules
    is_read_once = call.view.agent_setting(call.conversation.agent, "contextInjection") == "continuation-skip"
    if all(each.memory_reloads for each in rules) and not is_read_once:
        when = t("from the next message")
    else:
        when = t("after the next `/new` or reset")
    if any(each.memory_in_groups for each in rules):
        return [t("The assistant sees it in all its chats, groups included, {when}.", when=when)]
    if call.chat.is_group:
        return [t("It is in `MEMORY.md`, so all the assistant's private chats get it, but no other group.")]
    return [t("The assistant sees it in all its private chats {when}, but not in groups.", when=when)]


def bridge_warning(call: Call) -> list[Text]:
    """Empty if the bridge gives this chat's pins to the assistant."""
    app = call.app
    if not app.bridge.is_installed(app):
        fix = t("To fix that, the owner runs `botcmds install` and keeps `botcmds run` running.")
    elif not app.bridge.adds_to_prompts(app):
        return [
            t("⚠️ The assistant will not see pins here, as the bridge may not add to its prompts."),
            t("The owner can run `botcmds doctor` for the fix."),
        ]
    elif not app.is_serving and not is_running(app.settings.home):
        fix = t("To fix that, the owner starts `botcmds run`.")
    else:
        return []
    if call.chat.is_group:
        return [t("⚠️ The assistant will not see pins in this group without the bridge."), fix]
    return [t("⚠️ The assistant will not see pins in this chat without the bridge."), fix]


def chat_audience(call: Call, pin: Pin) -> list[Text]:
    if warning := bridge_warning(call):
        return warning
    if not call.chat.is_group:
        return [t("The assistant sees it in this chat from the next message.")]
    if pin.thread:
        return [t("The assistant sees it in this thread from the next message.")]
    return [t("The assistant sees it in this group and its threads from the next message.")]


def fullness(call: Call, memory: MemoryFile, length: int) -> list[Text]:
    if not memory.cap:
        return []
    name = memory.path.name
    percent = max(1, round(100 * length / memory.cap))
    if not call.is_private:
        return [t("`{file}` is {percent}% full.", file=name, percent=percent)]
    counts = {"length": f"{length:,}", "cap": f"{memory.cap:,}"}
    lines = [
        t("`{file}` is {percent}% full: {length} of {cap} characters.", file=name, percent=percent, **counts)
    ]
    if length > memory.cap and not memory.obstacle:
        lines.append(t("OpenClaw drops its middle and keeps the top, where the pins are."))
    return lines


def what_to_forget(pins: list[Pin]) -> list[Text]:
    longest = sorted(pins, key=lambda pin: -len(pin.text))[:3]
    lines = [code(f"/forget {pin.label}") + " " + code(excerpt(pin.text, _EXCERPT)) for pin in longest]
    return [t("Forget one first. The longest:"), *lines] if lines else []
