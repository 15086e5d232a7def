"""Pins as one person in one chat may see and change them."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from botcmds.base.chat import Chat, Role
from botcmds.base.i18n import current_language, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text
from botcmds.base.times import local
from botcmds.core.call import Call
from botcmds.features.pins import prompt, replies
from botcmds.features.pins.memory_file import not_utf8
from botcmds.features.pins.pin import Pin, State, Target
from botcmds.features.pins.reconcile import Reconciliation
from botcmds.features.pins.store import PinStore
from botcmds.features.pins.sync import FileSync, Synced, file_syncs, sole_writer
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.memory.files import MemoryFile, Obstacle, find_memory, memory_path
from botcmds.sessions.audience import Reader, is_same_person, other_readers
from botcmds.sessions.memory_warnings import obstacle_lines


class PinService:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.agent = call.conversation.agent
        self.person = f"{call.chat.channel}:{call.request.sender.id}"
        self.store = PinStore(call.context.db, call.view.locations, call.now)
        self.synced: Synced | None = None
        """The latest reading of this agent's memory file."""

    @cached_property
    def file(self) -> str:
        return os.path.realpath(memory_path(self.call.view, self.agent))

    @cached_property
    def room(self) -> Chat:
        """Where a pin made here belongs. A forum's General topic stands for its group."""
        room = self.call.conversation.room
        is_general = room.thread and room.thread == channel_named(room.channel).general_topic
        return replace(room, thread=None, thread_alias=None) if is_general or not room.is_group else room

    @cached_property
    def own_dm(self) -> Chat:
        chat = self.call.chat
        if not chat.is_group:
            return chat
        return Chat(chat.channel, self.call.request.sender.id, False, account=chat.account, way=chat.way)

    @cached_property
    def readers(self) -> list[Reader]:
        return other_readers(self.call.context.settings, self.call.view, self.agent, self.own_dm)

    async def refresh(self) -> list[Text]:
        """In the owner's DM, take in what happened to the file. Returns why that failed, if it did."""
        if not self.call.is_private:
            return []
        try:
            async with sole_writer(self.call.context):
                await self._sync_own_file()
        except Problem as problem:
            return [*problem.reply(trusted=True).lines]
        return []

    def visible(self) -> list[Pin]:
        pins = self.store.of_chat(self.room)
        if self.call.is_private:
            pins += self._personal()
            pins += [pin for pin in self.store.in_files() if pin.file == self.file or pin.agent == self.agent]
            pins += self.synced.present if self.synced else []
        return sorted({pin.id: pin for pin in reversed(pins)}.values())

    async def require_pinning(self) -> None:
        call = self.call
        if call.is_owner:
            return
        if call.conversation.is_shared:
            await self._refuse_shared()
        if not call.context.settings.members_may_pin and not await call.has_role(Role.ADMIN):
            raise Problem(
                t("Only an admin or the owner can pin here."),
                t("The owner can let members pin with `members_may_pin = true` in botcmds' settings."),
                finding="needs-admin",
            )

    def may_forget(self, pin: Pin, *, is_admin: bool) -> bool:
        is_own = pin.user == self.call.request.sender.id
        return self.call.is_owner or (not pin.by_owner and (is_admin or is_own))

    async def require_forgetting(self, pin: Pin) -> None:
        if self.may_forget(pin, is_admin=await self.call.has_role(Role.ADMIN)):
            return
        if pin.by_owner:
            raise Problem(t("Only the owner can forget the owner's pin."), finding="needs-owner")
        raise Problem(t("Only an admin, or whoever pinned it, can forget that pin."), finding="needs-admin")

    def saying(self, fact: str) -> Pin | None:
        """The pin that already gives this fact to this chat."""
        pins = (pin for pin in self.visible() if pin.file in ("", self.file) or self.call.chat.is_group)
        return next((pin for pin in pins if pin.says(fact)), None)

    async def pin(self, fact: str, target: Target, *, replacing: Pin | None, expires_at: int | None) -> Pin:
        """The database comes first, so that a refusal there leaves nothing in the file."""
        pin = self._draft(fact, target)._replace(expires_at=expires_at)
        if pin.chat and replacing and replacing.chat:
            pin = pin._replace(thread=replacing.thread, thread_alias=replacing.thread_alias)
        if not pin.file:
            if not self.store.registry.newest:  # With all else lost, only the files tell which ids are taken.
                async with sole_writer(self.call.context):
                    await self._sync_files(erasing=[])
            self._require_room([pin], replacing)
            pin = self._add(pin)
        else:
            async with sole_writer(self.call.context):
                pin = await self._pin_in_file(pin, replacing)
        if replacing:
            try:
                await self.forget([replacing], by="" if replacing.says(fact) else self.person)
            except Problem:
                await self.forget([pin], by="")
                raise
        else:
            await prompt.publish(self.call.context, self.call.view)
        return pin

    async def forget(self, pins: list[Pin], by: str) -> list[Synced]:
        """Returns each file that was read. `by` is who may undo it."""
        gone = [pin.forgotten(self.call.now, by) for pin in pins]
        if not any(pin.file for pin in pins):
            self.store.save(gone)
            await prompt.publish(self.call.context, self.call.view)
            return []
        async with sole_writer(self.call.context):
            # The database comes first, so that after a crash the lines are still known to be unwanted.
            self.store.save(gone)
            try:
                return await self._sync_files(erasing=[pin for pin in pins if pin.file])
            except Problem:
                self.store.save(pins)
                raise
            finally:
                await prompt.publish(self.call.context, self.call.view)

    async def restore(self, pins: list[Pin]) -> None:
        in_file = [pin for pin in self.store.in_files() if pin.file == self.file]
        revived = [
            (pin._replace(file="") if pin.chat and any(p.says(pin.text) for p in in_file) else pin).revived()
            for pin in pins
        ]
        self._require_room(revived)
        async with sole_writer(self.call.context):
            self.store.save(revived)
            try:
                for file, sync in file_syncs(self.call.context, self.call.view, self.store).items():
                    if adding := [pin for pin in revived if pin.file == file]:
                        self._note(file, await sync.run(check=partial(self._require_room_in_file, adding)))
            except Problem:
                self.store.save(pins)
                raise
        await prompt.publish(self.call.context, self.call.view)

    def catch_up(self) -> None:
        self.store.catch_up()

    def with_notice(self, reply: Reply) -> Reply:
        """Tell the owner, in private, of pins that were put back when no message could be sent."""
        if not (self.call.is_private and (pins := self.store.take_notice(self.agent))):
            return reply
        notice = replies.put_back_notice(pins)
        return replace(
            reply, lines=[*reply.lines, *notice.lines], buttons=[*reply.buttons, *notice.buttons][:5]
        )

    async def _refuse_shared(self) -> None:
        try:
            await self.call.require(Role.OWNER)
        except Problem as refusal:
            cause = t("Only the owner can pin here, because this chat shares the owner's conversation.")
            raise Problem(cause, *refusal.lines[1:], finding="needs-owner") from None

    def _personal(self) -> list[Pin]:
        is_same = partial(is_same_person, self.call.context.settings, self.call.view, self.own_dm)
        return [pin for pin in self.store.personal(self.agent) if is_same(Chat.loads(pin.owner_chat))]

    def _draft(self, fact: str, target: Target) -> Pin:
        call, room = self.call, self.room
        pin = Pin(
            0,
            fact,
            local(call.now, call.view.user_zone).date().isoformat(),
            agent=self.agent,
            user=call.request.sender.id,
            by_owner=call.is_owner,
            owner_chat=self.own_dm.dumps() if call.is_owner else "",
            language=current_language(),
            is_personal=target is Target.ME,
        )
        if target is Target.MEMORY:
            pin = pin._replace(file=self.file, state=State.WAITING)
        if target is Target.HERE or (target is Target.MEMORY and call.chat.is_group):
            thread, alias = room.thread or "", room.thread_alias or ""
            pin = pin._replace(channel=room.channel, chat=room.id, thread=thread, thread_alias=alias)
        return pin

    def _add(self, pin: Pin) -> Pin:
        with self.store.changing():
            pin = pin._replace(id=self.store.next_id())
            self.store.put([pin])
        return pin

    async def _pin_in_file(self, pin: Pin, replacing: Pin | None) -> Pin:
        memory = await asyncio.to_thread(find_memory, self.call.view, self.agent)
        if memory.obstacle in (Obstacle.LOWER_CASE, Obstacle.NO_BUDGET):
            cause, fix = obstacle_lines(memory)
            raise Problem(t("Not pinned.") + " " + cause, fix, finding=f"memory-{memory.obstacle}")
        self._require_room([pin], replacing)
        # This finds the lines that the database does not know, whose ids are taken.
        if not (await self._sync_own_file()).reading.is_utf8:
            raise not_utf8(memory.path)
        in_file = (each for each in self.store.in_files() if each.file == self.file and each != replacing)
        twin = next((each for each in in_file if each.says(pin.text)), None)
        if twin:  # The file needs it only once, and forgetting it in a group must not take it from there.
            return self._add(pin._replace(file="", state=State.PINNED)) if pin.chat else twin
        pin = self._add(pin)
        try:
            synced = await self._sync_own_file([pin])
            if synced.hindrance and pin.id not in (each.id for each in synced.present):
                self._require_bridge(pin, synced)
        except Problem:
            self.store.discard(pin)
            raise
        return pin

    def _require_bridge(self, pin: Pin, synced: Synced) -> None:
        """A pin that has to wait for the file is kept only if the bridge can bring it meanwhile."""
        call = self.call
        if not call.context.bridge.adds_to_prompts(call.view):
            raise Problem(*replies.file_left_alone(call, synced), finding="memory-needs-bridge")
        waiting = [p for p in self.store.in_files() if p.file == self.file and p not in synced.present]
        limit, _ = synced.reading.memory.head_and_tail(10**9)
        if (excess := prompt.size_of(waiting) - limit) > 0:
            raise self._file_is_full(
                synced.reading.memory, excess, [each for each in waiting if each.id != pin.id]
            )

    async def _sync_own_file(self, adding: Sequence[Pin] = ()) -> Synced:
        sync = FileSync(self.call.context, self.call.view, self.store, self.agent)
        self.synced = await sync.run(check=partial(self._require_room_in_file, adding) if adding else None)
        return self.synced

    async def _sync_files(self, erasing: list[Pin]) -> list[Synced]:
        """A copy of a pin's line may be in any file. Only a failure in the pin's own is a refusal."""
        results, own_files = [], {pin.file for pin in erasing}
        for file, sync in file_syncs(self.call.context, self.call.view, self.store).items():
            with suppress(*(() if file in own_files else (Problem,))):
                results.append(self._note(file, await sync.run(erasing=erasing)))
        return results

    def _note(self, file: str, synced: Synced) -> Synced:
        if file == self.file:
            self.synced = synced
        return synced

    def _require_room(self, adding: list[Pin], replacing: Pin | None = None) -> None:
        for pin in (pin for pin in adding if pin.chat or pin.is_personal):
            if pin.is_personal:
                present, added = self._personal(), [each for each in adding if each.is_personal]
            else:
                in_chat = self.store.of_chat(Chat(pin.channel, pin.chat, True, pin.thread))
                present = [each for each in in_chat if each.thread == pin.thread and each != replacing]
                added = [each for each in adding if (each.chat, each.thread) == (pin.chat, pin.thread)]
            if prompt.size_of([*present, *added]) > prompt.MAX_CHARACTERS:
                limit = f"{prompt.MAX_CHARACTERS:,}"
                cause = t("Not pinned: a chat's pins take at most {limit} characters together.", limit=limit)
                may_be_shown = self.call.is_private or not pin.is_personal
                raise Problem(cause, *replies.what_to_forget(present * may_be_shown), finding="pins-full")

    def _require_room_in_file(self, adding: Sequence[Pin], plan: Reconciliation) -> None:
        added = {pin.id for pin in adding}
        if (excess := plan.overflow()) and any(pin.id in added for pin in plan.missing):
            in_block = {item.id for item in plan.block.items} - added
            raise self._file_is_full(
                plan.memory, excess, [pin for pin in plan.present.values() if pin.id in in_block]
            )

    def _file_is_full(self, memory: MemoryFile, excess: int, others: list[Pin]) -> Problem:
        cause = t(
            "Not pinned: the pins would run {excess} characters past what OpenClaw keeps of `{file}`.",
            excess=f"{excess:,}",
            file=os.path.basename(self.file),
        )
        shown = {pin.id for pin in self.visible()}
        advice = replies.what_to_forget([pin for pin in others if pin.id in shown]) if others else []
        advice += replies.how_to_make_room(self.call, memory, excess)
        return Problem(cause, *advice, finding="pins-full")
