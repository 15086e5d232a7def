"""Pins as one person in one chat may see and change them."""

from dataclasses import replace
from functools import cached_property

from botcmds.call import Call
from botcmds.chat import Chat, Role
from botcmds.i18n import current_language, t
from botcmds.openclaw.memory import MemoryFile, Obstacle, find_memory
from botcmds.pins import ledger, notes
from botcmds.pins.memory_file import Synced, sync
from botcmds.pins.pin import Pin, State
from botcmds.pins.sheet import Sheet
from botcmds.pins.wording import obstacle_lines, what_to_forget
from botcmds.reply import Problem
from botcmds.times import local

_TELEGRAM_GENERAL_TOPIC = "1"


class Desk:
    """Use it inside `changing_pins`."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.db = call.app.db
        self.agent = call.conversation.agent
        self.person = f"{call.chat.channel}:{call.request.sender.id}"
        self.synced: Synced | None = None
        """The latest reading of this agent's memory file."""

    @cached_property
    def memory(self) -> MemoryFile:
        return find_memory(self.call.view, self.agent)

    @cached_property
    def room(self) -> Chat:
        """Where a pin made here belongs. A forum's General topic stands for its group."""
        room = self.call.conversation.room
        is_general = (room.channel, room.thread) == ("telegram", _TELEGRAM_GENERAL_TOPIC)
        return replace(room, thread=None, thread_alias=None) if is_general or not room.is_group else room

    async def refresh(self) -> None:
        """Take in what was done to the file by hand. Only the owner's commands touch it."""
        try:
            if self.call.is_owner:
                self.synced = await sync(self.db, self.memory, self.agent)
        except Problem:
            if self.call.is_private:  # A group's own pins do not depend on the file.
                raise

    def visible(self) -> list[Pin]:
        in_file = self.synced.sheet.pins.values() if self.synced and self.call.is_private else ()
        return sorted({*in_file, *ledger.of_chat(self.db, self.room)})

    async def require_pinning(self) -> None:
        call = self.call
        if call.is_owner:
            return
        if call.conversation.is_shared:
            await self._refuse_shared()
        if not call.app.settings.members_may_pin and not await call.has_role(Role.ADMIN):
            raise Problem(
                t("Only an admin or the owner can pin here."),
                t("The owner can let members pin with `members_may_pin = true` in botcmds' settings."),
                finding="needs-admin",
            )

    async def _refuse_shared(self) -> None:
        try:
            await self.call.require(Role.OWNER)
        except Problem as refusal:
            cause = t("Only the owner can pin here, because this chat shares the owner's conversation.")
            raise Problem(cause, *refusal.lines[1:], finding="needs-owner") from None

    def may_forget(self, pin: Pin, *, is_admin: bool) -> bool:
        is_own = pin.user == self.call.request.sender.id
        return self.call.is_owner or (not pin.by_owner and (is_admin or is_own))

    async def pin(self, fact: str) -> tuple[Pin, bool]:
        """The pin that holds the fact, and whether it is new."""
        call = self.call
        if not call.is_owner:
            if same := _saying(self.visible(), fact):
                return same, False
            pin = self._draft(ledger.next_id(self.db), fact)
            self._require_room_in_chat([pin])
            ledger.save(self.db, [pin])
            return pin, True
        self._require_usable_file()
        outcome: list[tuple[Pin, bool]] = []
        # The file alone can bring back a private pin, but not which chat a pin belongs to.
        self.synced = await sync(
            self.db,
            self.memory,
            self.agent,
            lambda sheet: outcome.append(self._pin_as_owner(sheet, fact)),
            durable=call.chat.is_group,
        )
        return outcome[-1]

    def _pin_as_owner(self, sheet: Sheet, fact: str) -> tuple[Pin, bool]:
        in_file = _saying([*sheet.pins.values()], fact)
        in_chat = None
        if self.call.chat.is_group:
            stored = (sheet.changed.get(pin.id, pin) for pin in ledger.of_chat(self.db, self.room))
            in_chat = _saying([pin for pin in stored if pin.is_live], fact)
        if in_file and (same := in_chat if self.call.chat.is_group else in_file):
            return same, False
        pin = self._draft(sheet.new_id(), fact)
        if in_chat:
            pin = pin._replace(id=in_chat.id, thread=in_chat.thread, thread_alias=in_chat.thread_alias)
        elif pin.chat:
            self._require_room_in_chat([pin])
        if in_file:  # The file needs it only once, and forgetting it here must not take it from there.
            sheet.changed[pin.id] = pin
            return pin, True
        pin = sheet.add(pin)
        self._require_room_in_file(sheet, [pin])
        return pin, True

    async def forget(self, pins: list[Pin]) -> None:
        """The database first, so that after a crash the lines are still known to be unwanted."""
        now, state = self.call.now, State.FORGOTTEN
        ledger.save(self.db, [p._replace(state=state, removed_at=now, removed_by=self.person) for p in pins])
        left = pins
        try:
            for agent in self._agents_of(pins):
                await self._sync(agent)
                left = [pin for pin in left if not (pin.file and pin.agent == agent)]
        except Problem:
            ledger.save(self.db, left)
            raise
        ledger.prune(self.db, self.call.now)

    async def restore(self, pins: list[Pin]) -> None:
        in_file = [*self.synced.sheet.pins.values()] if self.synced else []
        pins = [pin._replace(file="") if _saying(in_file, pin.text) else pin for pin in pins]
        self._require_room_in_chat([pin for pin in pins if pin.chat])
        for agent in self._agents_of(pins):
            await self._sync(agent, [pin for pin in pins if pin.file and pin.agent == agent])
        ledger.save(self.db, [pin.revived() for pin in pins if not pin.file])

    async def _sync(self, agent: str, adding: list[Pin] | None = None) -> None:
        def add(sheet: Sheet) -> None:
            self._require_room_in_file(sheet, [sheet.add(pin) for pin in adding or ()])

        memory = self.memory if agent == self.agent else find_memory(self.call.view, agent)
        synced = await sync(self.db, memory, agent, add if adding else None)
        if agent == self.agent or (self.synced and synced.sheet.memory.path == self.memory.path):
            self.synced = synced

    @staticmethod
    def _agents_of(pins: list[Pin]) -> list[str]:
        """A chat may have been bound to another agent since it pinned."""
        return sorted({pin.agent for pin in pins if pin.file})

    def _draft(self, pin_id: int, fact: str) -> Pin:
        call, chat, sender = self.call, self.call.chat, self.call.request.sender
        day = local(call.now, call.view.user_zone).date().isoformat()
        if chat.is_group:
            chat = Chat(chat.channel, sender.id, False, account=chat.account, way=chat.way)
        pin = Pin(
            pin_id,
            fact,
            day,
            user=sender.id,
            by_owner=call.is_owner,
            owner_chat=chat.dumps() if call.is_owner else "",
            language=current_language(),
        )
        if call.is_private:
            return pin
        room = self.room
        return pin._replace(
            channel=room.channel, chat=room.id, thread=room.thread or "", thread_alias=room.thread_alias or ""
        )

    def _require_usable_file(self) -> None:
        if self.memory.obstacle in (Obstacle.LOWER_CASE, Obstacle.NO_BUDGET):
            cause, fix = obstacle_lines(self.memory)
            raise Problem(t("Not pinned.") + " " + cause, fix, finding=f"memory-{self.memory.obstacle}")

    def _require_room_in_chat(self, adding: list[Pin]) -> None:
        for channel, chat, thread in {(pin.channel, pin.chat, pin.thread) for pin in adding}:
            present = ledger.of_chat(self.db, Chat(channel, chat, True, thread))
            same_place = [pin for pin in present if pin.thread == thread]
            added = [pin for pin in adding if (pin.chat, pin.thread) == (chat, thread)]
            if notes.size_of([*same_place, *added]) > notes.MAX_CHARACTERS:
                limit = f"{notes.MAX_CHARACTERS:,}"
                cause = t("Not pinned: a chat's pins take at most {limit} characters together.", limit=limit)
                raise Problem(cause, *what_to_forget(same_place), finding="pins-full")

    def _require_room_in_file(self, sheet: Sheet, added: list[Pin]) -> None:
        if not (excess := sheet.overflow()):
            return
        cause = t(
            "Not pinned: the pins would run {excess} characters past what OpenClaw keeps of `{file}`.",
            excess=f"{excess:,}",
            file=sheet.memory.path.name,
        )
        others = [pin for pin in sheet.pins.values() if pin not in added and pin.state == State.PINNED]
        if not others:
            advice = [
                t("Shorten the fact or the top of the file, or raise `agents.defaults.bootstrapMaxChars`.")
            ]
        elif self.call.is_private:
            advice = what_to_forget(others)
        else:
            here = [pin for pin in ledger.of_chat(self.db, self.room) if pin.file]
            advice = what_to_forget(here) or [t("Send `/remember` in a private chat to see what to forget.")]
        raise Problem(cause, *advice, finding="pins-full")


def _saying(pins: list[Pin], fact: str) -> Pin | None:
    return next((pin for pin in pins if pin.says(fact)), None)
