"""What replies say about a pin: who sees it, from when, and how full the file is."""

from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.text import Text, code, excerpt, join, plain
from botcmds.core.call import Call
from botcmds.features.pins.pin import Pin, Target
from botcmds.features.pins.reader_names import name_readers
from botcmds.features.pins.sync import Hindrance, Synced
from botcmds.openclaw.memory import workspace
from botcmds.openclaw.memory.files import NAME, MemoryFile, Obstacle, file_cap
from botcmds.openclaw.prompt.model import model_of
from botcmds.sessions import advice
from botcmds.sessions.audience import Reader
from botcmds.sessions.memory_warnings import memory_warnings, possible_owner
from botcmds.sessions.turns import only_person_at

_EXCERPT = 60
_SHOWN = 10
_MOST_BUTTONS = 5


def pin_line(pin: Pin) -> Text:
    return code(pin.label) + " " + code(excerpt(pin.text, _EXCERPT))


def pin_lines(pins: list[Pin]) -> list[Text]:
    more = [plain(f"… +{len(pins) - _SHOWN}")] if len(pins) > _SHOWN else []
    return [*map(pin_line, pins[:_SHOWN]), *more]


def summary(headline: str, pins: list[Pin]) -> list[Text]:
    if len(pins) == 1:
        return [t(headline, what=pin_line(pins[0]))]
    return [t(headline, what=t("{count} pins", count=len(pins))), *pin_lines(pins)]


def put_back_notice(pins: list[Pin]) -> Reply:
    """For the owner's DM."""
    lines = [
        t("📌 `MEMORY.md` was rewritten and lost pins, so I put them back. To remove one, use `/forget`.")
    ]
    return Reply([*lines, *pin_lines(pins)], buttons=forget_buttons(pins))


def forget_buttons(pins: list[Pin]) -> list[Button]:
    return [Button(t("Forget {id}", id=pin.label), f"/forget {pin.label}") for pin in pins[:_MOST_BUTTONS]]


def no_such_pin(pin_id: int) -> Problem:
    return Problem(
        t("There is no pin `{id}` here.", id=f"p{pin_id}"), t("`/remember` lists the pins with their ids.")
    )


def expiry(call: Call, pin: Pin) -> Text:
    return t("It holds until {when}.", when=call.when(pin.expires_at)) if pin.expires_at else Text()


def name_target(target: Target, *, in_group: bool) -> Text:
    return {
        Target.HERE: t("Only this chat"),
        Target.ME: t("Only my private chats"),
        Target.MEMORY: t("Also in MEMORY.md") if in_group else t("Put it in MEMORY.md"),
    }[target]


def file_audience(call: Call, pin: Pin, synced: Synced, readers: list[Reader]) -> list[Text]:
    memory = synced.reading.memory
    if memory.obstacle is Obstacle.INJECTION_OFF:
        return []
    is_bridged = pin.was_typed and call.context.bridge.adds_to_prompts(call.view)
    bridged = [t("The assistant gets it from botcmds in your private chats, from the next message.")]
    if memory.obstacle or pin.id not in (each.id for each in synced.present):
        return bridged * is_bridged + why_waiting(synced)
    if not call.chat.is_group and (cause := _kept_out_here(call)):
        if is_bridged:
            return [*bridged, cause]
        return [plain("⚠️ ") + cause, t("With `botcmds install`, the assistant gets your pins all the same.")]
    traits = call.view.possible_traits
    is_read_once = call.view.agent_setting(call.conversation.agent, "contextInjection") == "continuation-skip"
    reloads = all(each.memory_reloads for each in traits)
    when = t("from the next message") if reloads and not is_read_once else t("after the next `/new` or reset")
    if any(each.memory_in_groups for each in traits):
        lines = [t("The assistant sees it in all its chats, groups included, {when}.", when=when)]
    elif call.chat.is_group:
        lines = [t("It is in `MEMORY.md`, so all the assistant's private chats get it, but no other group.")]
    else:
        lines = [t("The assistant sees it in all its private chats {when}, but not in groups.", when=when)]
    if is_bridged and not reloads:
        lines += bridged
    if readers and call.is_private:
        lines.append(t("It can come up with: {readers}", readers=name_readers(call.view, readers)))
    return lines


def _kept_out_here(call: Call) -> Text | None:
    view, conversation = call.view, call.conversation
    runtime = model_of(view, conversation.agent, conversation.entry).runtime
    match workspace.kept_out_by_runtime(view, conversation.agent, conversation.key, runtime):
        case workspace.Hindrance.CODEX:
            return t("On Codex, `MEMORY.md` is not loaded: the assistant has it only if it searches for it.")
        case workspace.Hindrance.SANDBOX:
            return t("`MEMORY.md` is not loaded here, as this chat runs in a sandbox.")
    return None


def file_warnings(call: Call, synced: Synced) -> list[Text]:
    memory = synced.reading.memory
    return memory_warnings(call.view, memory, is_private=call.is_private, owner=possible_owner(call))


def file_left_alone(call: Call, synced: Synced) -> list[Text]:
    """The refusal of a pin that neither the file nor the bridge can bring to the assistant."""
    return [
        t("Not pinned: writing to `MEMORY.md` from outside could make OpenClaw leave the whole file out."),
        t("Run `botcmds install` on the gateway's machine, then pin it again."),
        *file_warnings(call, synced),
    ]


def why_waiting(synced: Synced) -> list[Text]:
    if synced.hindrance is Hindrance.DISTRUSTED:
        return [t("I left `MEMORY.md` as it is. The pin goes there once OpenClaw trusts the file.")]
    if synced.hindrance:
        return [
            t("I left `MEMORY.md` as it is, so that OpenClaw goes on trusting it."),
            _what_is_needed(synced),
        ]
    return []


def lines_left(synced: Synced, forgotten: list[Pin]) -> list[Text]:
    """Empty if the lines of those pins are out of the file."""
    left = {(item.id, item.day) for item in synced.reading.block.items}
    if not (labels := [code(pin.label) for pin in forgotten if (pin.id, pin.day) in left]):
        return []
    cause = t(
        "⚠️ The assistant still sees {pins}: I left `MEMORY.md` as it is,"
        " so that OpenClaw goes on trusting it.",
        pins=join(t(", "), labels),
    )
    return [cause, _what_is_needed(synced)]


def _what_is_needed(synced: Synced) -> Text:
    if synced.hindrance is Hindrance.GATEWAY_DOWN:
        return t("`botcmds run` changes it once the gateway is running.")
    if synced.hindrance is Hindrance.PLUGIN_REFUSED:
        return t(
            "To change it I need the bridge, and OpenClaw's `edit` and `write` tools. Run `botcmds install`,"
            " then `botcmds doctor`."
        )
    return t("`botcmds doctor` says what is in the way.")


def bridge_warning(call: Call) -> list[Text]:
    """Empty if the bridge gives this chat's pins to the assistant."""
    context, view = call.context, call.view
    if context.bridge.adds_to_prompts(view):
        return []
    if context.bridge.is_installed(view):
        return [
            t("⚠️ The assistant will not see pins here, as the bridge may not add to its prompts."),
            t("The owner can run `botcmds doctor` for the fix."),
        ]
    fix = t("To fix that, the owner runs `botcmds install` and keeps `botcmds run` running.")
    if call.chat.is_group:
        return [t("⚠️ The assistant will not see pins in this group without the bridge."), fix]
    return [t("⚠️ The assistant will not see pins in this chat without the bridge."), fix]


def chat_audience(call: Call, pin: Pin, readers: list[Reader]) -> list[Text]:
    if warning := bridge_warning(call):
        return warning
    is_shared = call.is_private and call.conversation.is_shared and readers
    if is_shared and not only_person_at(call.context.settings, call.view, call.conversation.key, [call.chat]):
        return _shared_dm_audience(call)
    if pin.is_personal:
        return [t("The assistant sees it in your private chats from the next message, and in no other.")]
    if not call.chat.is_group:
        return [t("The assistant sees it in this chat from the next message.")]
    if pin.thread:
        return [t("The assistant sees it in this thread from the next message.")]
    return [t("The assistant sees it in this group and its threads from the next message.")]


def _shared_dm_audience(call: Call) -> list[Text]:
    fix = t('To give each person their own, set `session.dmScope` to `"per-channel-peer"`.')
    if not call.view.traits.dispatch_hook:
        cause = t("⚠️ The assistant will not see it: on this release I cannot tell your turns from others'.")
        return [cause, t("All DMs share one conversation."), fix]
    return [
        t("The assistant sees it only when it answers you, from the next message."),
        t("⚠️ All DMs share one conversation, so what you and it then say about this can reach others."),
        fix,
    ]


def fullness(call: Call, synced: Synced) -> list[Text]:
    memory, length = synced.reading.memory, synced.reading.length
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


def how_to_make_room(call: Call, memory: MemoryFile, excess: int) -> list[Text]:
    """Names the cap that binds. Pins lie in the file's head, which is only part of what a cap lets in."""
    is_total = memory.cap < file_cap(call.view, call.conversation.agent, NAME)
    room = advice.make_room(call, memory.cap + 2 * excess)
    name = "bootstrapTotalMaxChars" if is_total else "bootstrapMaxChars"
    key = next((key for key in (room.keys if room else ()) if key.endswith(name)), f"agents.defaults.{name}")
    if is_total:
        line = t("The other workspace files leave it little room. Shorten them, or raise `{key}`.", key=key)
    else:
        line = t("Shorten the fact or the top of the file, or raise `{key}`.", key=key)
    return [line, room.line] if room else [line]


def what_to_forget(pins: list[Pin]) -> list[Text]:
    longest = sorted(pins, key=lambda pin: -len(pin.text))[:3]
    lines = [code(f"/forget {pin.label}") + " " + code(excerpt(pin.text, _EXCERPT)) for pin in longest]
    if not lines:
        return [t("Send `/remember` in a private chat to see what to forget.")]
    return [t("Forget one first. The longest:"), *lines]
