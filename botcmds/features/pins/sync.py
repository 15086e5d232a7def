"""Bringing MEMORY.md in step with the pins, while the assistant and its user may be writing to it too."""

import asyncio
import logging
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import filelock

from botcmds.base.files import LOCK_TIMEOUT_SECONDS
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.features.pins import memory_file
from botcmds.features.pins.memory_file import Reading, real_path
from botcmds.features.pins.pin import Pin, State
from botcmds.features.pins.reconcile import Reconciliation
from botcmds.features.pins.store import PinStore
from botcmds.openclaw.memory.files import MemoryFile, find_memory, memory_path
from botcmds.openclaw.memory.trust import Trust, trust_of
from botcmds.openclaw.view import View

SETTLE_SECONDS = 0.5
"""How long a file that may be half saved must stay the same to be believed."""
_GIVE_UP_SECONDS = 10
_TOOL_SECONDS = 12

log = logging.getLogger(__name__)


class Hindrance(Enum):
    """Why the file was not brought in step."""

    DISTRUSTED = auto()
    """It was edited by hand or is left out already, or OpenClaw's record of it cannot be read."""
    NOT_UTF8 = auto()
    GATEWAY_DOWN = auto()
    PLUGIN_REFUSED = auto()
    """The plugin is missing or outdated, or OpenClaw does not lend it the file tools."""


@dataclass(frozen=True)
class Synced:
    reading: Reading
    """The file as it was left."""
    present: list[Pin]
    hindrance: Hindrance | None = None


@asynccontextmanager
async def sole_writer(context: Context) -> AsyncIterator[None]:
    """Keep other tasks and processes from changing the pins of any memory file."""
    lock = filelock.AsyncFileLock(context.settings.home / "locks" / "pins.lock", run_in_executor=False)
    context.db.rows("select 1")  # The database makes the home folder, which only its owner may read.
    try:
        await lock.acquire(timeout=LOCK_TIMEOUT_SECONDS, poll_interval=0.01)
    except filelock.Timeout:
        raise Problem(t("Another botcmds is busy with the pins, so I did nothing. Try again.")) from None
    try:
        yield
    finally:
        await lock.release()


class FileSync:
    """One memory file. `path` names one that its agent no longer uses, which only loses forgotten pins."""

    def __init__(
        self, context: Context, view: View, store: PinStore, agent: str, path: str | None = None
    ) -> None:
        self._context, self._view, self._store, self._agent, self._path = context, view, store, agent, path

    async def run(
        self, *, erasing: Sequence[Pin] = (), check: Callable[[Reconciliation], None] | None = None
    ) -> Synced:
        """Call it inside `sole_writer`. `check` may refuse what would be written."""
        deadline, settled = time.monotonic() + _GIVE_UP_SECONDS, None
        put_back: list[Pin] = []
        while time.monotonic() < deadline:
            reading = await asyncio.to_thread(self._read)
            may_add = not self._path and reading.is_utf8 and reading.trust in (Trust.UNTRACKED, Trust.TRUSTED)
            plan = Reconciliation(self._store, reading, self._agent, may_add=may_add, erasing=erasing)
            if _may_be_half_saved(reading, plan) and settled != (reading.data,):
                settled = (reading.data,)
                await asyncio.sleep(SETTLE_SECONDS)
                continue
            if check and may_add:
                check(plan)
            if await self._withdraw_own_writes(reading, plan):
                continue
            if not plan.needs_writing:
                hindrance = Hindrance.DISTRUSTED if reading.is_utf8 else Hindrance.NOT_UTF8
                return self._record(reading, plan, put_back, hindrance if plan.missing else None)
            if failure := await self._write(reading, plan.block.content()):
                return self._record(reading, plan, put_back, failure)
            put_back += plan.lost
        raise Problem(
            t("Something else keeps writing to `{file}`. Try again.", file=reading.memory.path.name)
        )

    def _read(self) -> Reading:
        memory: MemoryFile = find_memory(self._view, self._agent)
        return memory_file.read(self._view, replace(memory, path=Path(self._path)) if self._path else memory)

    async def _write(self, reading: Reading, content: bytes | None) -> Hindrance | None:
        path = reading.memory.path
        if reading.trust is Trust.UNKNOWN:
            return Hindrance.DISTRUSTED
        if reading.trust is not Trust.TRUSTED:
            # OpenClaw's tools would start a record, or end the trust in a file edited by hand.
            await asyncio.to_thread(memory_file.write_directly, path, content, reading.data)
            return None
        if not reading.is_utf8:
            return Hindrance.NOT_UTF8
        from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError

        arguments = (path, self._agent, content or b"", reading.data or b"")
        request = await asyncio.to_thread(memory_file.tool_request, *arguments)
        try:
            await self._context.gateway.call("botcmds.memory.edit", request, timeout=_TOOL_SECONDS)
        except (GatewayError, Problem) as error:
            log.info("pins: OpenClaw did not write %s: %s", path, error)
            return Hindrance.GATEWAY_DOWN if isinstance(error, GatewayDown) else Hindrance.PLUGIN_REFUSED
        return None

    async def _withdraw_own_writes(self, reading: Reading, plan: Reconciliation) -> bool:
        """If only our newest lines set the file apart from what OpenClaw trusts, take them out for now."""
        if (
            reading.trust is not Trust.EDITED
            or self._path
            or not self._context.bridge.adds_to_prompts(self._view)
        ):
            return False
        block, withdrawn = replace(reading.block, items=[*reading.block.items]), []
        while block.items and (pin := plan.present.get(block.items[-1].id)):
            if not pin.was_typed or block.items.pop() != block.item_for(pin):
                break
            withdrawn.append(pin._replace(state=State.WAITING))
            content, path = block.content(), reading.memory.path
            if await asyncio.to_thread(trust_of, self._view, path, content) is Trust.TRUSTED:
                self._store.save(withdrawn)
                await asyncio.to_thread(memory_file.write_directly, path, content, reading.data)
                return True
        return False

    def _record(
        self, reading: Reading, plan: Reconciliation, put_back: list[Pin], hindrance: Hindrance | None
    ) -> Synced:
        present = [self._settled(pin, real_path(reading.memory)) for pin in plan.present.values()]
        found = [] if self._path else plan.found
        try:
            changed, store = [pin for pin in present if pin != plan.present[pin.id]], self._store
            if changed or found or plan.highest_id > store.registry.newest:
                with store.changing():
                    store.put([*changed, *(pin for pin in found if not store.find(pin.id))])
                    store.registry.newest = max(store.registry.newest, plan.highest_id)
            if told := [pin for pin in put_back if pin.id in plan.present]:
                self._store.leave_notice(self._agent, told)
        except sqlite3.Error as error:
            # The file is as it should be, and the next reading records that.
            log.warning("pins: the state of %s could not be recorded: %s", reading.memory.path, error)
        return Synced(reading, sorted(present + found), hindrance)

    def _settled(self, pin: Pin, file: str) -> Pin:
        """A pin follows its line to a workspace that was moved or copied, once no agent uses the old one."""
        if pin.file != file and (self._path or os.path.dirname(pin.file) in self._workspaces()):
            return pin
        agent = pin.agent if pin.file == file else self._agent
        return pin._replace(state=State.PINNED, file=file, agent=agent)

    def _workspaces(self) -> set[str]:
        return {os.path.realpath(self._view.workspace(agent)) for agent in self._view.agents()}


def _may_be_half_saved(reading: Reading, plan: Reconciliation) -> bool:
    if reading.trust is Trust.TRUSTED or not (plan.needs_writing or plan.missing):
        return False
    # OpenClaw records a write before it makes it, so for a moment the file looks edited by hand.
    return bool(plan.lost) or reading.data == b"" or reading.trust is Trust.EDITED


def file_syncs(context: Context, view: View, store: PinStore) -> dict[str, FileSync]:
    """By real path: each agent's file, and any earlier one that is still there."""
    syncs: dict[str, FileSync] = {}
    for agent in view.agents():
        # A missing workspace is that of a deleted agent, or on a disk that is not mounted.
        if view.workspace(agent).is_dir():
            syncs.setdefault(
                os.path.realpath(memory_path(view, agent)), FileSync(context, view, store, agent)
            )
    for file in store.registry.files:
        if file not in syncs and os.path.isfile(file):
            syncs[file] = FileSync(context, view, store, view.agents()[0], file)
    return syncs
