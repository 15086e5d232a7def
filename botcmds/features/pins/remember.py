"""/remember: pinning a fact, moving a pin, and listing them."""

import re
from dataclasses import replace

from botcmds.base.chat import Role
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Reply
from botcmds.base.spelling import fold, nearest
from botcmds.base.text import Text, code, excerpt, join
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.pins import replies
from botcmds.features.pins.memory_file import not_utf8
from botcmds.features.pins.options import Wish
from botcmds.features.pins.pin import MAX_CHARACTERS, Pin, Target, checked_fact
from botcmds.features.pins.reader_names import name_readers
from botcmds.features.pins.service import PinService
from botcmds.features.pins.store import Choice
from botcmds.sessions.search.describe import REMEMBER_PREFIX
from botcmds.sessions.search.findings import text_found

_LISTING_WORDS = ("", "list", "help", "列表", "帮助")
_FOUND = re.compile(rf"{REMEMBER_PREFIX}([0-9a-f]+)")
_RESEMBLANCE = 0.7
_PIN_ID = re.compile(r"p(\d{1,12})")


async def remember(call: Call, wish: Wish) -> Reply:
    pins, wanted, typed = PinService(call), wish.target, wish.text
    pins.catch_up()
    if wish == Wish(typed) and fold(typed) in _LISTING_WORDS:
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
        named = _named_pin(pins, typed) if (wanted or wish.lasts) and call.confirmed is None else None
    fact = named.text if named else checked_fact(typed)
    same = named or pins.saying(fact)
    if same and not (wish.lasts or wish.replaces or _is_moving(pins, same, wanted)):
        await pins.refresh()
        return _pinned(pins, same, t("📌 Already pinned: {pin}", pin=replies.pin_line(same)), is_new=False)
    old = await _replaced_pin(pins, wish, same)
    # New words for MEMORY.md need the same care as any other pin.
    inherited = old.target if old and (old.says(fact) or old.target is not Target.MEMORY) else None
    if (target := wanted or inherited or _default_target(pins)) is None:
        return _ask_where(pins, wish._replace(text=fact))
    is_first_choice = target is Target.ME and not pins.store.choice(pins.person, pins.agent)
    is_choosing = call.confirmed is not None or (is_first_choice and not old)
    kept = _keep_choice(pins, target) if call.is_private and pins.readers and is_choosing else []
    expires_at = call.now + wish.lasts if wish.lasts else same.expires_at if same else None
    pin = await pins.pin(fact, target, replacing=old, expires_at=expires_at)
    reply = _pinned(pins, pin, t("📌 Pinned: {pin}", pin=replies.pin_line(pin)), is_new=True)
    left = replies.lines_left(pins.synced, [old]) if old and pins.synced else []
    if old is None:
        reply = await _with_offer_to_replace(pins, pin, reply)
    elif not old.says(fact):
        left.insert(0, t("It replaces {pin}", pin=replies.pin_line(old)))
    return replace(reply, lines=[*reply.lines, *left, *kept], change=pin.label)


def _named_pin(pins: PinService, typed: str) -> Pin | None:
    match = _PIN_ID.fullmatch(fold(typed))
    return _visible_pin(pins, int(match[1])) if match else None


def _visible_pin(pins: PinService, pin_id: int) -> Pin:
    if pin := next((pin for pin in pins.visible() if pin.id == pin_id), None):
        return pin
    raise replies.no_such_pin(pin_id)


async def _replaced_pin(pins: PinService, wish: Wish, same: Pin | None) -> Pin | None:
    old = _visible_pin(pins, wish.replaces) if wish.replaces else same
    if old and (wish.replaces or wish.lasts):
        await pins.require_forgetting(old)
    return old


async def _with_offer_to_replace(pins: PinService, pin: Pin, reply: Reply) -> Reply:
    """A fact that has changed is often pinned again, and the assistant would then see both."""
    others = {fold(each.text): each for each in pins.visible() if each.id != pin.id}
    if not (closest := nearest(fold(pin.text), others, _RESEMBLANCE)):
        return reply
    old = others[closest]
    if not pins.may_forget(old, is_admin=await pins.call.has_role(Role.ADMIN)):
        return reply
    button = Button(t("Replace {id}", id=old.label), f"/forget {old.label}")
    line = t(
        "It resembles an earlier pin, which stays unless you replace it: {pin}", pin=replies.pin_line(old)
    )
    return replace(reply, lines=[*reply.lines, line], buttons=[button, *reply.buttons])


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


def _ask_where(pins: PinService, wish: Wish) -> Reply:
    lines = [
        t("❓ Not pinned yet: others would get this too"),
        t(
            "The assistant also reads `MEMORY.md` with: {readers}",
            readers=name_readers(pins.call.view, pins.readers),
        ),
        t("To keep it to yourself: `/remember to:me <fact>`. I will do the same with your later pins."),
    ]
    to_me, to_memory = (
        ask(pins.call, lines, wish.as_payload(target)) for target in (Target.ME, Target.MEMORY)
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
        lines.append(t("It can come up with: {readers}", readers=name_readers(pins.call.view, pins.readers)))
    return Reply(lines, change=f"to:{target}")


def _pinned(pins: PinService, pin: Pin, headline: Text, *, is_new: bool) -> Reply:
    call, synced = pins.call, pins.synced
    readers = pins.readers if call.is_private else []
    is_read_from_file = pin.file and (call.is_private or call.view.traits.memory_in_groups)
    lines = [] if is_read_from_file and synced else replies.chat_audience(call, pin, readers)
    if pin.file and synced:
        lines += replies.file_audience(call, pin, synced, readers)
        lines += [*replies.file_warnings(call, synced), *replies.fullness(call, synced)]
    lines += [replies.expiry(call, pin)] if pin.expires_at else []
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
        lines.append(
            join(" · ", [code(pin.label), pin.day, _whereabouts(pins, pin), replies.expiry(call, pin)])
        )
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
