"""A pinned fact."""

import re
from enum import StrEnum
from typing import NamedTuple

from botcmds.i18n import t
from botcmds.reply import Problem

MAX_CHARACTERS = 1000
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class State(StrEnum):
    PINNED = "pinned"
    SURVIVED = "survived"
    """A rewrite removed its line but kept its words."""
    ERASED = "erased"
    """Its line was deleted by hand, and may be put back by hand."""
    FORGOTTEN = "forgotten"


class Pin(NamedTuple):
    """A row of the table `pins`."""

    id: int
    text: str
    day: str
    state: str = State.PINNED
    agent: str = ""
    file: str = ""
    """The real path of the memory file that holds it, if one does."""
    channel: str = ""
    chat: str = ""
    """The chat that it belongs to, if any."""
    thread: str = ""
    thread_alias: str = ""
    user: str = ""
    by_owner: bool = True
    owner_chat: str = ""
    """The owner's DM, as `Chat.dumps` gives it, to tell them of a rewrite."""
    language: str = ""
    removed_at: int | None = None
    removed_by: str = ""

    @property
    def label(self) -> str:
        return f"p{self.id}"

    @property
    def is_live(self) -> bool:
        return self.removed_at is None

    def says(self, text: str) -> bool:
        return self.text.split() == text.split()

    def revived(self) -> "Pin":
        return self._replace(state=State.PINNED, removed_at=None, removed_by="")


def checked_fact(typed: str) -> str:
    """The text as typed, with every kind of line break made `\\n`."""
    fact = "\n".join(typed.strip().splitlines())
    if len(fact) > MAX_CHARACTERS:
        raise Problem(
            t(
                "Not pinned: that is {count} characters, and a fact takes at most {limit}.",
                count=f"{len(fact):,}",
                limit=f"{MAX_CHARACTERS:,}",
            ),
            t("Shorten it, or pin it in parts."),
        )
    if found := _CONTROL.search(fact):
        name = f"U+{ord(found[0]):04X}"
        raise Problem(t("Not pinned: the text holds the control character `{name}`.", name=name))
    return fact
