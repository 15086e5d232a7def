"""A pinned fact."""

import re
from enum import StrEnum
from typing import NamedTuple

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold

MAX_CHARACTERS = 1000
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class State(StrEnum):
    WAITING = "waiting"
    """It is meant for MEMORY.md, and has not been written there yet."""
    PINNED = "pinned"
    FORGOTTEN = "forgotten"


class Target(StrEnum):
    """Where a pin goes, as typed after `to:`."""

    HERE = "here"
    ME = "me"
    MEMORY = "memory"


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
    is_personal: bool = False
    """It goes to the private chats of the owner who pinned it, and nowhere else."""
    expires_at: int | None = None

    @property
    def label(self) -> str:
        return f"p{self.id}"

    @property
    def is_live(self) -> bool:
        return self.removed_at is None

    @property
    def was_typed(self) -> bool:
        """False for a line that was found in the file, which anyone may have written."""
        return bool(self.user)

    @property
    def target(self) -> Target:
        return Target.MEMORY if self.file else Target.ME if self.is_personal else Target.HERE

    def says(self, text: str) -> bool:
        return self.text.split() == text.split()

    def revived(self) -> "Pin":
        return self._replace(
            state=State.WAITING if self.file else State.PINNED, removed_at=None, removed_by=""
        )

    def forgotten(self, at: int, by: str = "") -> "Pin":
        """Only the person named in `by` can undo it."""
        return self._replace(state=State.FORGOTTEN, removed_at=at, removed_by=by)


def mentions(folded: str, fact: str) -> bool:
    """Whether the words are there, and not as part of longer ones: `likes tea` in `dislikes teal`."""
    words = fold(fact)
    return words in folded and bool(re.search(rf"(?<![a-z0-9不没]){re.escape(words)}(?![a-z0-9])", folded))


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
