"""What one reading of MEMORY.md should hold, given the pins. It writes nothing.

The database has each pin's words, and the file never changes them, because nobody can tell the assistant's
edit from a person's.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from botcmds.base.spelling import fold
from botcmds.base.text import utf16_length
from botcmds.features.pins.block import Item
from botcmds.features.pins.memory_file import Reading, real_path
from botcmds.features.pins.pin import Pin, State, mentions
from botcmds.features.pins.store import PinStore
from botcmds.openclaw.memory.files import MAX_BYTES, MemoryFile
from botcmds.openclaw.memory.trust import Trust

_HIGHEST_ADOPTED_ID = 10**9
_LINE_START = re.compile(r"^[\s*+>|-]*(?:\d+[.)] )?\W*(?:p\d+, \d{4}-\d\d-\d\d)?\W*")


class Reconciliation:
    """Without `may_add` it only takes out what was forgotten. `erasing` are the pins forgotten just now."""

    def __init__(
        self, store: PinStore, reading: Reading, agent: str, *, may_add: bool, erasing: Sequence[Pin] = ()
    ) -> None:
        self.block = replace(reading.block, items=[])
        self.present: dict[int, Pin] = {}
        """The pins whose words the file holds as it was read."""
        self.found: list[Pin] = []
        """Lines that the database does not know, as after it was deleted."""
        self.missing: list[Pin] = []
        self._store, self._reading, self._agent, self._may_add = store, reading, agent, may_add
        self._file = real_path(reading.memory)
        ids = [self.block.newest, *(item.id for item in reading.block.items)]
        self.highest_id = max((each for each in ids if each <= _HIGHEST_ADOPTED_ID), default=0)
        self._next_id = max(store.next_id(), self.highest_id + 1)
        for item in reading.block.items:
            self.block.items += self._pin_line(item) if item.id else self._plain_line(item, erasing)
        for pin in store.in_files():
            if pin.file == self._file and pin.id not in self.present:
                self._account_for(pin)
        self.needs_writing = self.block.items != reading.block.items
        if may_add and self.block.items and self.overflow() and self.block.move_to_top():
            self.needs_writing = True

    @property
    def lost(self) -> list[Pin]:
        return [pin for pin in self.missing if pin.state == State.PINNED]

    @property
    def memory(self) -> MemoryFile:
        return self._reading.memory

    def overflow(self) -> int:
        """By how many UTF-16 units the block ends past the part that is kept however the file grows."""
        head, _ = self._reading.memory.head_and_tail(10 * MAX_BYTES)
        return max(0, utf16_length(self.block.through_block().decode(errors="replace")) - head)

    def _pin_line(self, item: Item) -> list[Item]:
        pin = self._store.find(item.id)
        # A file from elsewhere may use the same id for another fact.
        own = pin if pin and (pin.day == item.day or pin.says(item.text)) else None
        if self._store.registry.is_forgotten(item.id, item.day) or (own and not own.is_live):
            return self._without_words(item.text, own.text) if own else []
        if own is None:
            is_free = pin is None and item.id <= _HIGHEST_ADOPTED_ID
            return self._adopt(item, keeps_id=is_free and all(item.id != each.id for each in self.found))
        if not own.file:
            return [item]  # The assistant copied a chat's pin here. That does not change whose it is.
        if item.id not in self.present and mentions(fold(item.text), own.text):
            self.present[item.id] = own
            return [item]
        twins = (other for other in self._reading.block.items if other.id == item.id)
        if any(mentions(fold(other.text), own.text) for other in twins):
            return self._adopt(item, keeps_id=False)
        return [self.block.plain_item(item.text)] if self._may_add and own.file == self._file else [item]

    def _adopt(self, item: Item, *, keeps_id: bool) -> list[Item]:
        # A pin is put back when it is lost, which would carry an untrusted file's words into a trusted one.
        is_believed = self._reading.is_utf8 and self._reading.trust not in (Trust.UNTRUSTED, Trust.UNKNOWN)
        if not is_believed or not (keeps_id or self._may_add):
            return [item]
        pin = Pin(item.id, item.text, item.day, agent=self._agent, file=self._file)
        if keeps_id:
            self.found.append(pin)
            return [item]
        self._next_id += 1
        return [self.block.item_for(pin._replace(id=self._next_id - 1))]

    def _plain_line(self, item: Item, erasing: Sequence[Pin]) -> list[Item]:
        """The assistant may have reformatted a pin's line, so that only its words tell whose it is."""
        text = _LINE_START.sub("", item.raw.decode(errors="replace"))
        pin = next((pin for pin in erasing if mentions(fold(text), pin.text)), None)
        has_own_line = pin and any(pin.id == other.id for other in self._reading.block.items)
        return self._without_words(text, pin.text) if pin and not has_own_line else [item]

    def _without_words(self, text: str, fact: str) -> list[Item]:
        """What someone added to a forgotten pin's line is theirs, and stays."""
        words = r"\s+".join(map(re.escape, fact.split()))
        rest, count = re.subn(words, "", text, flags=re.IGNORECASE)
        is_worth_keeping = fact and count and re.search(r"\w", rest) and "\ufffd" not in rest
        return [self.block.plain_item(rest.strip().lstrip(",.;:，。；： "))] if is_worth_keeping else []

    def _account_for(self, pin: Pin) -> None:
        plain = b"".join(item.raw for item in self._reading.block.items if not item.id)
        elsewhere = (self._reading.loaded_outside_block, fold(plain.decode(errors="replace")))
        if pin.state == State.PINNED and any(mentions(text, pin.text) for text in elsewhere):
            self.present[pin.id] = pin
            return
        self.missing.append(pin)
        if self._may_add:
            items = self.block.items
            at = next((index for index, item in enumerate(items) if item.id > pin.id), len(items))
            items.insert(at, self.block.item_for(pin))
