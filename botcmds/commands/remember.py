"""/remember and /forget."""

import re

from botcmds.call import Call
from botcmds.chat import Role
from botcmds.commands.confirm import ask
from botcmds.i18n import later, t
from botcmds.pins import ledger, wording
from botcmds.pins.desk import Desk
from botcmds.pins.pin import MAX_CHARACTERS, Pin, State, checked_fact
from botcmds.pins.sheet import mentions
from botcmds.reply import Button, Problem, Reply
from botcmds.spelling import fold
from botcmds.text import Text, code, excerpt, join, plain

_POINTING_WORDS = ("", "this", "that", "it", "这个", "这条")
_LISTING_WORDS = ("", "list", "help", "列表", "帮助")
_ALL, _UNDO = ("all", "全部", "所有"), ("undo", "撤销")
_ID = re.compile(r"[\[<#]?p?(\d{1,12})[\]>]?")
_SHOWN = 10


async def remember(call: Call) -> Reply:
    desk, typed = Desk(call), call.arguments
    if call.request.quoted and fold(typed).rstrip(".。!") in _POINTING_WORDS:
        typed = call.request.quoted
    if fold(typed) in _LISTING_WORDS:
        return await _list(desk)
    await desk.require_pinning()
    fact = checked_fact(typed)
    async with ledger.changing_pins(desk.db):
        pin, is_new = await desk.pin(fact)
    if is_new:
        call.change = pin.label
        headline = t("📌 Pinned: {pin}", pin=wording.pin_line(pin))
    else:
        headline = t("📌 Already pinned: {pin}", pin=wording.pin_line(pin))
    buttons = [Button(t("Undo"), f"/forget {pin.label}")] if is_new else []
    return Reply([headline, *_audience(desk, pin), *_footer(desk)], buttons=buttons, data={"id": pin.label})


async def forget(call: Call) -> Reply:
    desk = Desk(call)
    first, *others = re.findall(r"[^\s,、。.]+", fold(call.arguments)) or [""]
    if first in _UNDO:
        return await _undo(desk, _ids(call, others))
    is_all = first in _ALL and not others
    wanted = [] if is_all else _ids(call, [first, *others])
    is_admin = await call.has_role(Role.ADMIN)
    async with ledger.changing_pins(desk.db):
        await desk.refresh()
        visible = {pin.id: pin for pin in desk.visible()}
        if is_all:
            chosen = [pin for pin in visible.values() if desk.may_forget(pin, is_admin=is_admin)]
            if call.confirmed is not None:
                chosen = [pin for pin in chosen if pin.id in call.confirmed["ids"]]
            if not chosen:
                raise Problem(t("There is no pin here that you can forget."))
            if call.confirmed is None:
                question = t("Forget these pins, {count} in all?", count=len(chosen))
                return ask(call, [question, *_some(chosen)], {"ids": [pin.id for pin in chosen]})
        else:
            chosen = [_choose(desk, visible, pin_id, is_admin=is_admin) for pin_id in wanted]
        await desk.forget(chosen)
    call.change = _for_log(chosen)
    lines = [*_summary(later("🗑️ Forgotten: {what}"), chosen), *_leftovers(desk, chosen), *_notice(desk)]
    return Reply(lines, buttons=[Button(t("Undo"), f"/forget undo {chosen[0].label}")])


async def _list(desk: Desk) -> Reply:
    async with ledger.changing_pins(desk.db):
        await desk.refresh()
        pins = desk.visible()
    data: dict[str, object] = {"pins": [{"id": pin.label, "day": pin.day, "text": pin.text} for pin in pins]}
    if not pins:
        return Reply([t("📌 Nothing is pinned here."), t("Pin a fact: `/remember <fact>`")], data=data)
    lines = [t("📌 Pinned here: {count}", count=len(pins))]
    for pin in pins:
        in_group = t("also in a group") if pin.chat and pin.file and desk.call.is_private else ""
        lines.append(join(" · ", [code(pin.label), pin.day, in_group]))
        lines.append(code(excerpt(pin.text, MAX_CHARACTERS)))
    if desk.call.is_private:
        lines += wording.obstacle_warning(desk.memory)
    elif not desk.call.view.rules.memory_in_groups or not all(pin.file for pin in pins):
        lines += wording.bridge_warning(desk.call)
    return Reply([*lines, *_footer(desk), *_removal_hint(desk, pins)], data=data)


def _removal_hint(desk: Desk, pins: list[Pin]) -> list[Text]:
    if own := [pin for pin in pins if desk.may_forget(pin, is_admin=False)]:
        return [t("Remove one: `/forget {id}`", id=own[-1].label)]
    others = [pin for pin in pins if desk.may_forget(pin, is_admin=True)]
    return [t("An admin can remove one: `/forget {id}`", id=pin.label) for pin in others[-1:]]


async def _undo(desk: Desk, wanted: list[int]) -> Reply:
    """Bring back what this person last forgot here, or what they forgot together with a given pin."""
    call = desk.call
    await desk.require_pinning()
    async with ledger.changing_pins(desk.db):
        await desk.refresh()
        if call.is_private:
            removed = ledger.removed_by(desk.db, desk.person)
        else:
            removed = ledger.of_chat(desk.db, desk.room, removed=True)
        own = [p for p in removed if p.removed_by == desk.person and (call.is_owner or not p.by_owner)]
        moments = [pin.removed_at or 0 for pin in own if pin.id in wanted or not wanted]
        present = desk.visible()
        chosen = [
            pin
            for pin in own
            if pin.removed_at == max(moments, default=None) and not any(p.says(pin.text) for p in present)
        ]
        if not chosen:
            raise Problem(t("You have forgotten nothing here that I can bring back."))
        await desk.restore(chosen)
    call.change = f"undo {_for_log(chosen)}"
    return Reply(
        [*_summary(later("📌 Pinned again: {what}"), chosen), *_footer(desk)], data={"id": chosen[0].label}
    )


def _ids(call: Call, words: list[str]) -> list[int]:
    ids = []
    for word in words:
        if not (match := _ID.fullmatch(word)):
            cause = t("`{typed}` is not a pin's id.", typed=excerpt(call.arguments, 30))
            raise call.misuse(cause, t("`/remember` lists the pins with their ids."))
        ids.append(int(match[1]))
    return list(dict.fromkeys(ids))


def _choose(desk: Desk, visible: dict[int, Pin], pin_id: int, *, is_admin: bool) -> Pin:
    # In private, the owner can also take down any other chat's pin.
    pin = visible.get(pin_id) or (ledger.find(desk.db, pin_id) if desk.call.is_private else None)
    if pin is None or not pin.is_live:
        raise Problem(
            t("There is no pin `{id}` here.", id=f"p{pin_id}"),
            t("`/remember` lists the pins with their ids."),
        )
    if desk.may_forget(pin, is_admin=is_admin):
        return pin
    if pin.by_owner:
        raise Problem(t("Only the owner can forget the owner's pin."), finding="needs-owner")
    raise Problem(t("Only an admin, or whoever pinned it, can forget that pin."), finding="needs-admin")


def _audience(desk: Desk, pin: Pin) -> list[Text]:
    call = desk.call
    if not call.is_owner:
        return wording.chat_audience(call, pin)
    in_file = wording.file_audience(call, desk.memory)
    is_read_here = call.is_private or (call.view.rules.memory_in_groups and not desk.memory.obstacle)
    return in_file if is_read_here else [*wording.chat_audience(call, pin), *in_file]


def _leftovers(desk: Desk, forgotten: list[Pin]) -> list[Text]:
    """Where the assistant can still come across what was forgotten."""
    call, lines = desk.call, []
    if desk.synced and (in_file := [pin for pin in forgotten if pin.file]):
        # A group hears of the rest of the file only where its own pin is known to have moved there.
        suspects = [pin for pin in in_file if call.is_private or pin.state == State.SURVIVED]
        block = desk.synced.sheet.block
        rest = fold((block.before + block.after).decode()) if suspects else ""
        if still := [code(pin.label) for pin in suspects if mentions(rest, pin.text)]:
            lines.append(
                t(
                    "⚠️ The words of {pins} are still in `{file}`, outside the pins. Delete them by hand.",
                    pins=join(", ", still),
                    file=desk.memory.path.name,
                )
            )
    repeated = [pin for pin in forgotten if pin.by_owner and not pin.file]
    if desk.synced and any(
        pin.says(kept.text) for pin in repeated for kept in desk.synced.sheet.pins.values()
    ):
        lines.append(
            t("It was also pinned elsewhere. To remove that too, use `/remember` in a private chat.")
        )
    return [*lines, t("A conversation under way may still recall it until `/new`.")]


def _footer(desk: Desk) -> list[Text]:
    if desk.synced is None:
        return []
    return [*wording.fullness(desk.call, desk.memory, desk.synced.length), *_notice(desk)]


def _notice(desk: Desk) -> list[Text]:
    is_due = desk.call.is_owner and ledger.take_notice(desk.db, desk.agent)
    return [wording.rewrite_notice()] if is_due else []


def _summary(headline: str, pins: list[Pin]) -> list[Text]:
    if len(pins) == 1:
        return [t(headline, what=wording.pin_line(pins[0]))]
    return [t(headline, what=t("{count} pins", count=len(pins))), *_some(pins)]


def _some(pins: list[Pin]) -> list[Text]:
    more = [plain(f"… +{len(pins) - _SHOWN}")] if len(pins) > _SHOWN else []
    return [*map(wording.pin_line, pins[:_SHOWN]), *more]


def _for_log(pins: list[Pin]) -> str:
    return excerpt(" ".join(pin.label for pin in pins), 100)
