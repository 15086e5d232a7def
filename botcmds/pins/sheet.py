"""One reading of MEMORY.md beside the database: which pins it holds, and which it has lost."""

import re
from functools import cached_property

from botcmds.database import Database
from botcmds.openclaw.memory import MAX_BYTES, MemoryFile
from botcmds.pins import ledger
from botcmds.pins.block import Item, read_block
from botcmds.pins.pin import Pin, State
from botcmds.spelling import fold
from botcmds.text import utf16_length

_HIGHEST_ADOPTED_ID = 10**9


class Sheet:
    """Writes nothing. `block` is what the file should hold, and `changed` what the database should."""

    def __init__(self, db: Database, memory: MemoryFile, agent: str, file: str, data: bytes | None, now: int):
        self.memory = memory
        self.block = read_block(data)
        self.pins: dict[int, Pin] = {}
        self.changed: dict[int, Pin] = {}
        self.has_put_back = False
        self.needs_writing = False
        self._db, self._agent, self._file, self._now = db, agent, file, now
        self._head, _ = memory.head_and_tail(10 * MAX_BYTES)
        known = {pin.id: pin for pin in ledger.of_file(db, file, agent)}
        self._match_lines(known)
        for pin in known.values():
            if pin.id not in self.pins:
                self._account_for(pin)
        if self.block.items and self.overflow() and self.block.move_to_top():
            self.needs_writing = True

    @property
    def has_lost_pins(self) -> bool:
        return self.has_put_back or any(pin.state != State.PINNED for pin in self.changed.values())

    def new_id(self) -> int:
        return max(ledger.next_id(self._db), max(self.pins, default=0) + 1)

    def add(self, pin: Pin) -> Pin:
        self._note(pin.revived(), None)
        items = self.block.items
        at = next((index for index, item in enumerate(items) if item.id > pin.id), len(items))
        items.insert(at, self.block.item_for(pin))
        self.needs_writing = True
        return self.pins[pin.id]

    def overflow(self) -> int:
        """By how many UTF-16 units the block ends past the part that is kept however the file grows."""
        top = self.block.through_block()
        return 0 if len(top) <= self._head else max(0, utf16_length(top.decode()) - self._head)

    def _match_lines(self, known: dict[int, Pin]) -> None:
        kept: list[Item] = []
        renumbered: list[int] = []
        for item in self.block.items:
            stored = known.get(item.id) or (ledger.find(self._db, item.id) if item.id else None)
            is_same = stored is not None and item.id not in self.pins and self._is_line_of(stored, item)
            if not item.id:
                pass
            elif stored and is_same and stored.state != State.FORGOTTEN:
                is_as_stored = stored.state == State.PINNED and stored.text == item.text
                self._note(stored if is_as_stored else stored.revived()._replace(text=item.text), stored)
            elif stored and is_same and stored.says(item.text):
                self.needs_writing = True  # Just forgotten, or brought back by an old copy of the file.
                continue
            elif stored or item.id in self.pins or item.id > _HIGHEST_ADOPTED_ID:
                renumbered.append(len(kept))
            else:
                self._note(Pin(item.id, item.text, item.day), None)
            kept.append(item)
        for index in renumbered:
            pin = Pin(self.new_id(), kept[index].text, kept[index].day)
            self._note(pin, None)
            kept[index], self.needs_writing = self.block.item_for(pin), True
        self.block.items = kept

    def _is_line_of(self, pin: Pin, item: Item) -> bool:
        """A file from elsewhere may use the same id for another fact."""
        is_here = bool(pin.file) and (pin.file == self._file or pin.agent == self._agent)
        return is_here and (pin.day == item.day or pin.says(item.text))

    def _account_for(self, pin: Pin) -> None:
        if pin.state == State.PINNED and pin.id <= self.block.newest:
            self.changed[pin.id] = pin._replace(state=State.ERASED, removed_at=self._now)
        elif mentions(self._text_that_is_read, pin.text):
            self._note(pin._replace(state=State.SURVIVED), pin)
        else:
            self.add(pin)
            self.has_put_back = True

    @cached_property
    def _text_that_is_read(self) -> str:
        text = (self.block.before + self.block.after).decode()
        return fold("\0".join(text[part.start : part.stop] for part in self.memory.kept(text)))

    def _note(self, pin: Pin, stored: Pin | None) -> None:
        if pin.file != self._file:
            pin = pin._replace(file=self._file, agent=self._agent)
        self.pins[pin.id] = pin
        if pin != stored:
            self.changed[pin.id] = pin


def mentions(folded: str, fact: str) -> bool:
    """Whether the words are there, and not as part of longer ones: `likes tea` in `dislikes teal`."""
    words = fold(fact)
    return words in folded and bool(re.search(rf"(?<![a-z0-9不没]){re.escape(words)}(?![a-z0-9])", folded))
