"""The pins that someone may search."""

from botcmds.core.call import Call
from botcmds.core.context import Pinned
from botcmds.features.pins.service import PinService


def searchable_pins(call: Call) -> list[Pinned]:
    """Those that `/remember` lists here and, in the owner's DM, those of the groups."""
    pins = PinService(call)
    found = {pin.id: Pinned(pin.label, pin.text, pin.day, bool(pin.file)) for pin in pins.visible()}
    for chat in pins.store.pinned_chats() if call.is_private else ():
        for pin in pins.store.of_chat(chat) if chat.is_group else ():
            found.setdefault(pin.id, Pinned(pin.label, pin.text, pin.day, bool(pin.file), chat))
    return list(found.values())
