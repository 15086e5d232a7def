"""/forget, and its undo."""

import math
import re
from typing import NamedTuple

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, code, excerpt, join
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.pins import replies
from botcmds.features.pins.options import POINTING_WORDS
from botcmds.features.pins.pin import Pin, mentions
from botcmds.features.pins.service import PinService
from botcmds.features.pins.store import prune
from botcmds.features.pins.sync import Synced

_ALL, _UNDO = ("all", "全部", "所有"), ("undo", "撤销")
_ID = re.compile(r"[\[<#]?p?(\d{1,12})[\]>]?")


class Selection(NamedTuple):
    ids: list[int]
    """Empty for all the pins or, in an undo, for those forgotten last."""
    is_undo: bool = False
    words: str = ""


def read_selection(call: Call) -> Selection:
    typed = fold(call.arguments).rstrip(".。")
    first, *others = parts = re.findall(r"[^\s,、。.]+", typed) or [""]
    if first in _UNDO:
        return Selection(_ids(call, others), is_undo=True)
    if first in _ALL and not others:
        return Selection([])
    if typed in POINTING_WORDS and call.request.quoted:
        return Selection([], words=fold(call.request.quoted))
    is_by_id = typed in ("", *POINTING_WORDS) or all(map(_ID.fullmatch, parts))
    return Selection(_ids(call, parts)) if is_by_id else Selection([], words=typed)


async def forget(call: Call, selection: Selection) -> Reply:
    pins, wanted, is_all = PinService(call), selection.ids, not (selection.ids or selection.words)
    pins.catch_up()
    prune(call.context.db, call.now)
    if selection.is_undo:
        return await _undo(pins, wanted)
    if not wanted or not all(map(pins.store.find, wanted)):
        await pins.refresh()  # The file may hold pins that the database does not know.
    visible = {pin.id: pin for pin in pins.visible()}
    if is_all:
        is_admin = await call.has_role(Role.ADMIN)
        chosen = [pin for pin in visible.values() if pins.may_forget(pin, is_admin=is_admin)]
        if call.confirmed is not None:
            chosen = [pin for pin in chosen if pin.id in call.confirmed["ids"]]
        if not chosen:
            raise Problem(t("There is no pin here that you can forget."))
        if call.confirmed is None:
            question = t("Forget these pins, {count} in all?", count=len(chosen))
            return ask(call, [question, *replies.pin_lines(chosen)], {"ids": [pin.id for pin in chosen]})
    else:
        if selection.words:
            if len(matching := _with_words(list(visible.values()), selection.words)) > 1:
                return _ask_which(matching)
            wanted = [matching[0].id]
        chosen = [await _choose(pins, visible, pin_id) for pin_id in wanted]
    files = await pins.forget(chosen, by=pins.person)
    lines = [*replies.summary(gettext_noop("🗑️ Forgotten: {what}"), chosen), *_leftovers(pins, chosen, files)]
    return pins.with_notice(
        Reply(lines, buttons=[Button(t("Undo"), f"/forget undo {chosen[0].label}")], change=_for_log(chosen))
    )


async def _undo(pins: PinService, wanted: list[int]) -> Reply:
    """Bring back what this person last forgot here, or what they forgot together with a given pin."""
    call = pins.call
    await pins.require_pinning()
    removed = pins.store.removed_by(pins.person, call.now, None if call.is_private else pins.room)
    own = [
        pin
        for pin in removed
        if (call.is_owner or not pin.by_owner) and (pin.expires_at or math.inf) > call.now
    ]
    latest = max((pin.removed_at or 0 for pin in own if pin.id in wanted or not wanted), default=None)
    chosen = [pin for pin in own if pin.removed_at == latest and not pins.saying(pin.text)]
    if not chosen:
        raise Problem(t("You have forgotten nothing here that I can bring back."))
    await pins.restore(chosen)
    lines = replies.summary(gettext_noop("📌 Pinned again: {what}"), chosen)
    if synced := pins.synced:
        lines += replies.why_waiting(synced)
        lines += [*replies.file_warnings(call, synced), *replies.fullness(call, synced)]
    return pins.with_notice(Reply(lines, data={"id": chosen[0].label}, change=f"undo {_for_log(chosen)}"))


def _ids(call: Call, words: list[str]) -> list[int]:
    ids = []
    for word in words:
        if not (match := _ID.fullmatch(word)):
            cause = t("`{typed}` is not a pin's id.", typed=excerpt(call.arguments, 30))
            raise call.misuse(cause, t("`/remember` lists the pins with their ids."))
        ids.append(int(match[1]))
    return list(dict.fromkeys(ids))


def _with_words(pins: list[Pin], words: str) -> list[Pin]:
    if found := [pin for pin in pins if all(mentions(fold(pin.text), word) for word in words.split())]:
        return [pin for pin in found if fold(pin.text) == words] or found
    raise Problem(
        t("No pin here has the words `{words}`.", words=excerpt(words, 30)),
        t("`/remember` lists the pins with their ids."),
    )


def _ask_which(pins: list[Pin]) -> Reply:
    lines = [t("❓ Several pins have those words. Which should I forget?"), *replies.pin_lines(pins)]
    return Reply(lines, buttons=replies.forget_buttons(pins))


async def _choose(pins: PinService, visible: dict[int, Pin], pin_id: int) -> Pin:
    # In private, the owner can also take down any other chat's pin.
    pin = visible.get(pin_id) or (pins.store.find(pin_id) if pins.call.is_private else None)
    if pin is None or not pin.is_live or (pin.is_personal and pin_id not in visible):
        raise replies.no_such_pin(pin_id)
    await pins.require_forgetting(pin)
    return pin


def _leftovers(pins: PinService, forgotten: list[Pin], files: list[Synced]) -> list[Text]:
    """Where the assistant can still come across what was forgotten."""
    lines = [line for synced in files for line in replies.lines_left(synced, forgotten)]
    if synced := pins.synced:
        outside = synced.reading.loaded_outside_block
        if still := [code(pin.label) for pin in forgotten if pin.file and mentions(outside, pin.text)]:
            lines.append(
                t(
                    "⚠️ The words of {pins} are still in `{file}`, outside the pins. Ask the assistant to"
                    " delete them.",
                    pins=join(t(", "), still),
                    file=synced.reading.memory.path.name,
                )
            )
    repeated = [pin for pin in forgotten if pin.by_owner and not pin.file]
    if any(pin.says(kept.text) for pin in repeated for kept in pins.store.in_files()):
        lines.append(
            t("It was also pinned elsewhere. To remove that too, use `/remember` in a private chat.")
        )
    return [*lines, t("A conversation under way may still recall it until `/new`.")]


def _for_log(pins: list[Pin]) -> str:
    return excerpt(" ".join(pin.label for pin in pins), 100)
