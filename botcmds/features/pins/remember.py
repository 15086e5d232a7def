"""/remember: pinning a fact, moving a pin, and listing them."""

import re
from dataclasses import replace
from typing import NamedTuple

from botcmds.base.chat import Role
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold, nearest
from botcmds.base.text import Text, code, excerpt, join
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.pins import replies
from botcmds.features.pins.memory_file import not_utf8
from botcmds.features.pins.pin import MAX_CHARACTERS, Pin, Target, checked_fact
from botcmds.features.pins.service import PinService
from botcmds.features.pins.store import Choice
from botcmds.sessions.search.describe import REMEMBER_PREFIX
from botcmds.sessions.search.findings import text_found

_POINTING_WORDS = ("", "this", "that", "it", "这个", "这条")
_LISTING_WORDS = ("", "list", "help", "列表", "帮助")
_OPTION = re.compile(r"[tTｔＴ][oOｏＯ] ?[:：](\s*)([A-Za-zＡ-Ｚａ-ｚ]+|\S)[\s:：,，]*")
_FOUND = re.compile(rf"{REMEMBER_PREFIX}([0-9a-f]+)")
_PIN_ID = re.compile(r"p(\d{1,12})")


class Wish(NamedTuple):
    target: Target | None
    text: str


def read_wish(call: Call) -> Wish:
    if call.confirmed is not None:
        return Wish(Target(call.confirmed["target"]), call.confirmed["fact"])
    target, typed = _split_option(call)
    is_pointing = fold(typed).rstrip(".。!") in _POINTING_WORDS
    return Wish(target, call.request.quoted if call.request.quoted and is_pointing else typed)


async def remember(call: Call, wish: Wish) -> Reply:
    pins, (wanted, typed) = PinService(call), wish
    pins.catch_up()
    if wanted is None and fold(typed) in _LISTING_WORDS:
        return await _list(pins)
    await pins.require_pinning()
    if wanted not in (None, Target.HERE):
        await call.require(Role.OWNER)
    if wanted and not typed:
        return _set_default(pins, wanted)
    if call.confirmed is None and (found := _FOUND.fullmatch(typed)):
        typed = (await text_found(call, found[1])).removeprefix("- ")
        named = None
    else:
        named = _named_pin(pins, typed) if wanted and call.confirmed is None else None
    fact = named.text if named else checked_fact(typed)
    same = named or pins.saying(fact)
    if same and not _is_moving(pins, same, wanted):
        await pins.refresh()
        return _pinned(pins, same, t("📌 Already pinned: {pin}", pin=replies.pin_line(same)), is_new=False)
    if (target := wanted or _default_target(pins)) is None:
        return _ask_where(pins, fact)
    is_first_choice = target is Target.ME and not pins.store.choice(pins.person, pins.agent)
    is_choosing = call.confirmed is not None or (is_first_choice and not same)
    kept = _keep_choice(pins, target) if call.is_private and pins.readers and is_choosing else []
    pin = await pins.pin(fact, target, replacing=same)
    reply = _pinned(pins, pin, t("📌 Pinned: {pin}", pin=replies.pin_line(pin)), is_new=True)
    left = replies.lines_left(pins.synced, [same]) if same and pins.synced else []
    return replace(reply, lines=[*reply.lines, *left, *kept], change=pin.label)


def _split_option(call: Call) -> tuple[Target | None, str]:
    """A slip such as `to:mee` must not send a private fact to the default place."""
    if not (match := _OPTION.match(call.arguments)):
        return None, call.arguments
    word, names = fold(match[2]), [target.value for target in Target]
    if word in names:
        return Target(word), call.arguments[match.end() :]
    if match[1] and not nearest(word, names, 0.8):
        return None, call.arguments  # "To: Anna, the keys are…" is a fact.
    raise Problem(
        t("Not pinned: `{typed}` is not a place that I know.", typed=f"to:{excerpt(word, 30)}"),
        t("Write `to:here`, `to:me` or `to:memory` before the fact."),
    )


def _named_pin(pins: PinService, typed: str) -> Pin | None:
    if not (match := _PIN_ID.fullmatch(fold(typed))):
        return None
    if pin := next((pin for pin in pins.visible() if pin.id == int(match[1])), None):
        return pin
    raise Problem(
        t("There is no pin `{id}` here.", id=match[0]), t("`/remember` lists the pins with their ids.")
    )


def _is_moving(pins: PinService, same: Pin, wanted: Target | None) -> bool:
    """The owner can send a pin elsewhere, and makes someone else's their own by repeating it."""
    if not pins.call.is_owner:
        return False
    is_left_behind = bool(same.file) and same.file != pins.file and wanted is Target.MEMORY
    return wanted not in (None, same.target) or is_left_behind or not same.by_owner


def _default_target(pins: PinService) -> Target | None:
    """None if the owner has to be asked, because MEMORY.md has readers whom they have not been told of."""
    if not pins.call.is_private:
        return Target.HERE
    choice = pins.store.choice(pins.person, pins.agent)
    if choice and choice.target is not Target.MEMORY:
        return choice.target
    is_agreed = set(map(str, pins.readers)) <= set(choice.readers if choice else ())
    return Target.MEMORY if is_agreed else None


def _ask_where(pins: PinService, fact: str) -> Reply:
    lines = [
        t("❓ Not pinned yet: others would get this too"),
        t("The assistant also reads `MEMORY.md` with: {readers}", readers=replies.name_readers(pins.readers)),
        t("To keep it to yourself: `/remember to:me <fact>`. I will do the same with your later pins."),
    ]
    to_me, to_memory = (
        ask(pins.call, lines, {"target": target, "fact": fact}) for target in (Target.ME, Target.MEMORY)
    )
    buttons = [
        Button(replies.name_target(target, in_group=False), str(question.data["confirm"]))
        for target, question in ((Target.ME, to_me), (Target.MEMORY, to_memory))
    ]
    return replace(to_memory, lines=lines, buttons=buttons)


def _keep_choice(pins: PinService, target: Target) -> list[Text]:
    pins.store.keep_choice(pins.person, pins.agent, Choice(target, list(map(str, pins.readers))))
    return [t("📌 From now on, what you pin in this chat goes `{option}`.", option=f"to:{target}")]


def _set_default(pins: PinService, target: Target) -> Reply:
    call = pins.call
    if not call.is_private:
        raise call.misuse(t("That command needs more after it."))
    lines = _keep_choice(pins, target)
    if target is Target.MEMORY and pins.readers:
        lines.append(t("It can come up with: {readers}", readers=replies.name_readers(pins.readers)))
    return Reply(lines, change=f"to:{target}")


def _pinned(pins: PinService, pin: Pin, headline: Text, *, is_new: bool) -> Reply:
    call, synced = pins.call, pins.synced
    readers = pins.readers if call.is_private else []
    is_read_from_file = pin.file and (call.is_private or call.view.traits.memory_in_groups)
    lines = [] if is_read_from_file and synced else replies.chat_audience(call, pin, readers)
    if pin.file and synced:
        lines += replies.file_audience(call, pin, synced, readers)
        lines += [*replies.file_warnings(call, synced), *replies.fullness(call, synced)]
    buttons = []
    if is_new and (call.is_private or not pin.is_personal):
        buttons = [Button(t("Undo"), f"/forget {pin.label}")]
        buttons += [
            Button(
                replies.name_target(other, in_group=call.chat.is_group), f"/remember to:{other} {pin.label}"
            )
            for other in Target
            if call.is_owner and other is not pin.target
        ]
    data: dict[str, object] = {"id": pin.label, "to": pin.target}
    return pins.with_notice(Reply([headline, *lines], buttons=buttons, data=data))


async def _list(pins: PinService) -> Reply:
    call = pins.call
    warnings, shown = await pins.refresh(), pins.visible()
    data: dict[str, object] = {
        "pins": [{"id": pin.label, "day": pin.day, "text": pin.text, "to": pin.target} for pin in shown]
    }
    if synced := pins.synced:
        warnings += replies.file_warnings(call, synced)
        if not synced.reading.is_utf8:
            warnings += not_utf8(synced.reading.memory.path).reply(trusted=True).lines
    if not shown:
        lines = [t("📌 Nothing is pinned here."), *warnings, t("Pin a fact: `/remember <fact>`")]
        return Reply(lines, data=data)
    lines = [t("📌 Pinned here: {count}", count=len(shown))]
    for pin in shown:
        lines.append(join(" · ", [code(pin.label), pin.day, _whereabouts(pins, pin)]))
        lines.append(code(excerpt(pin.text, MAX_CHARACTERS)))
    is_file_read = call.is_private or call.view.traits.memory_in_groups
    if not (is_file_read and all(pin.file for pin in shown)):
        warnings += replies.bridge_warning(call)
    lines += [*warnings, *(replies.fullness(call, synced) if synced else []), *_removal_hint(pins, shown)]
    return pins.with_notice(Reply(lines, data=data))


def _whereabouts(pins: PinService, pin: Pin) -> Text | str:
    if not pins.call.is_private:
        return ""
    if not pin.file:
        return replies.name_target(pin.target, in_group=False)
    if pins.synced and pin.id not in (each.id for each in pins.synced.present):
        return t("not in the file yet") if pin.file == pins.file else t("left in an earlier workspace")
    return t("also in a group") if pin.chat else ""


def _removal_hint(pins: PinService, shown: list[Pin]) -> list[Text]:
    if own := [pin for pin in shown if pins.may_forget(pin, is_admin=False)]:
        return [t("Remove one: `/forget {id}`", id=own[-1].label)]
    others = [pin for pin in shown if pins.may_forget(pin, is_admin=True)]
    return [t("An admin can remove one: `/forget {id}`", id=pin.label) for pin in others[-1:]]
