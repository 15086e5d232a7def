"""The job that puts pins back after MEMORY.md was rewritten, and tells the owner once."""

import logging
from pathlib import Path

from botcmds.base.chat import Chat
from botcmds.base.i18n import language
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.platforms import PlatformError
from botcmds.core.scheduler import every
from botcmds.features.pins.prompt import publish
from botcmds.features.pins.registry import registry_path
from botcmds.features.pins.replies import put_back_notice
from botcmds.features.pins.store import PinStore
from botcmds.features.pins.sync import FileSync, Hindrance, file_syncs, sole_writer
from botcmds.openclaw.readonly import signature
from botcmds.openclaw.view import View

LOOK_EVERY_SECONDS = 1.0
RETRY_AFTER_LOOKS = 30

log = logging.getLogger(__name__)


async def keep_pins(context: Context) -> None:
    await every(LOOK_EVERY_SECONDS, PinWatch(context).look)


class PinWatch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._stable: dict[str, tuple[object, int]] = {}
        """Each file as last seen, and for how many looks it has been so."""
        self._failures: dict[str, str] = {}
        self._registry: object = ()
        self._published_for: object = None

    async def look(self) -> None:
        """Check each file that changed and then stayed the same, so not one that is being written."""
        context = self._context
        if (view := await context.openclaw.working_view()) is None:
            return  # Commands and `doctor` report a broken config.
        store, registry = (
            PinStore(context.db, view.locations, context.clock()),
            signature(registry_path(view.locations)),
        )
        if registry != self._registry or any(
            (pin.expires_at or 0) <= context.clock() for pin in store.expiring()
        ):
            store.catch_up()
            self._registry = registry
        for file, sync in file_syncs(context, view, store).items():
            seen = signature(Path(file)), registry
            before, looks = self._stable.get(file, (None, 0))
            looks = looks + 1 if seen == before else 0
            self._stable[file] = seen, looks
            if looks == 1 or (file in self._failures and looks % RETRY_AFTER_LOOKS == 1):
                await self._mend(file, sync)
                await self._tell_owners(view, store)
        files = [seen for seen, _ in self._stable.values()]
        newest_thread = context.db.rows("select max(seen_at) from known_chats")[0][0]
        state = (id(view), registry, files, newest_thread, context.bridge.is_installed(view))
        if state != self._published_for:
            await publish(context, view)
            self._published_for = state

    async def _mend(self, file: str, sync: FileSync) -> None:
        try:
            async with sole_writer(self._context):
                hindrance = (await sync.run()).hindrance
            failure = hindrance.name if hindrance and hindrance is not Hindrance.DISTRUSTED else None
        except Problem as problem:
            failure = str(problem)
        if failure is None:
            self._failures.pop(file, None)
        elif self._failures.get(file) != failure:
            log.warning("pins: %s cannot be brought in step yet: %s", file, failure)
            self._failures[file] = failure

    async def _tell_owners(self, view: View, store: PinStore) -> None:
        """If this fails the notice stays, for the owner's next pin command in private."""
        for agent in view.agents():
            if not (pins := store.take_notice(agent)):
                continue
            log.info("pins: the memory file of %s was rewritten; the lost pins are back", agent)
            known = [pin for pin in [*store.in_files(), *pins] if pin.owner_chat]
            try:
                if not known:
                    raise PlatformError("no DM of the owner is known")
                with language(known[-1].language):
                    await self._context.messenger.notify(
                        Chat.loads(known[-1].owner_chat), put_back_notice(pins)
                    )
            except (PlatformError, Problem) as error:
                log.info("pins: the owner will be told at their next pin command: %s", error)
                store.leave_notice(agent, pins)
