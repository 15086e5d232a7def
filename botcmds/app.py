"""Builds the context, lists the features, and runs them as a service."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from botcmds.base.chat import Bot, Chat, Request
from botcmds.base.durations import DAY
from botcmds.base.i18n import language
from botcmds.base.reply import Reply
from botcmds.base.times import now_ms
from botcmds.core import deduplicate, languages
from botcmds.core.bridge import load_bridge
from botcmds.core.command import CommandTable
from botcmds.core.confirm import CONFIRM
from botcmds.core.context import Context, NoteKind
from botcmds.core.delivery import deliver
from botcmds.core.dispatch import Dispatcher
from botcmds.core.feature import Changes, Feature
from botcmds.core.help import HELP, show_help
from botcmds.core.messenger import Messenger
from botcmds.core.platforms import CannotListen, Outbox, Responder, installed_platforms
from botcmds.core.scheduler import Job, Scheduler, every
from botcmds.core.service_lock import keep_beating, sole_service
from botcmds.core.settings import load_settings
from botcmds.features import (
    notify,
    overnight,
    pins,
    policy_edit,
    probe,
    recall,
    resume,
    status,
    timeouts,
    why,
)
from botcmds.features.pins.listing import searchable_pins
from botcmds.openclaw.channels import resolve_account
from botcmds.openclaw.channels.keys import is_chat_key
from botcmds.openclaw.config.secrets import assistant_bot, gateway_endpoint, is_assistants
from botcmds.openclaw.installation import Installation, Overrides
from botcmds.openclaw.rpc.client import GatewayClient
from botcmds.openclaw.rpc.protocol import Endpoint
from botcmds.sessions import compaction_log, reset_log
from botcmds.sessions.feed import ChangeFeed
from botcmds.sessions.known_chats import remember_chat
from botcmds.sessions.reset_watcher import watch_resets
from botcmds.storage.chat_ids import move_chat
from botcmds.storage.database import Database, Facts
from botcmds.storage.event_log import EventLog

FEATURES: tuple[Feature, ...] = (
    status.FEATURE,
    why.FEATURE,
    pins.FEATURE,
    recall.FEATURE,
    resume.FEATURE,
    notify.FEATURE,
    timeouts.FEATURE,
    policy_edit.FEATURE,
    probe.FEATURE,
    overnight.FEATURE,
    Feature(commands={HELP: show_help}, prune=languages.prune),
    Feature(prune=reset_log.prune),
    Feature(prune=compaction_log.prune),
)
COMMANDS = CommandTable([*(command for feature in FEATURES for command in feature.commands), CONFIRM])
CHANGE_HANDLERS = [feature.on_change for feature in FEATURES if feature.on_change]
MESSAGE_NOTES = [feature.message_notes for feature in FEATURES if feature.message_notes]

_NOTES = {NoteKind.PINS: pins.FEATURE, NoteKind.RESTORED: resume.FEATURE}
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_BATCH = 500

log = logging.getLogger(__name__)


class App:
    """The Host that adapters see, and what the command line starts from."""

    def __init__(
        self, env: Mapping[str, str], *, busy_seconds: float = 0, clock: Callable[[], int] = now_ms
    ) -> None:
        """`busy_seconds` is how long a locked database may hold up the event loop."""
        self._platforms = installed_platforms()
        sections = {channel: platform.section for channel, platform in self._platforms.items()}
        self.settings = settings = load_settings(env, sections)
        self.commands, self.bridge = COMMANDS, load_bridge()
        db = Database(settings.home, busy_seconds)
        overrides = Overrides(settings.openclaw_version, settings.timezone, settings.user_timezone)
        openclaw = Installation(env, overrides, Facts(db))

        async def endpoint() -> Endpoint:
            return gateway_endpoint(await openclaw.view(may_lag=True), settings.gateway_url)

        self.context = Context(
            settings=settings,
            clock=clock,
            db=db,
            events=EventLog(db),
            openclaw=openclaw,
            gateway=GatewayClient(endpoint, settings.home / "device.pem"),
            bridge=self.bridge,
            messenger=Messenger(settings, openclaw),
            scheduler=Scheduler(),
            commands=COMMANDS,
            prompt_notes={kind: each.prompt_notes for kind, each in _NOTES.items() if each.prompt_notes},
            pins=searchable_pins,
        )
        handlers = {command.path: run for feature in FEATURES for command, run in feature.commands.items()}
        self.dispatcher = Dispatcher(self.context, handlers)

    async def answer(self, request: Request) -> Reply | None:
        """None if the line is not ours, or was answered already."""
        return await self.dispatcher.answer(request)

    async def serve(self, request: Request, responder: Responder) -> None:
        if reply := await self.answer(request):
            await deliver(self.context.scheduler, reply, responder)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        self.context.scheduler.spawn(work)

    def chat_moved(self, channel: str, old_id: str, new_id: str) -> None:
        move_chat(self.context.db, channel, old_id, new_id)

    async def outbox_of(self, bot: Bot) -> Outbox | None:
        return await self.context.messenger.outbox_of(bot)

    async def assistant_bot(self, channel: str, account: str) -> Bot | None:
        view = await self.context.openclaw.working_view(may_lag=True)
        if view is None:
            return None
        account = resolve_account(view.data, channel, account)
        return assistant_bot(view, channel, account, self.context.messenger.gateway_env)

    async def notes_for_turn(self, session_key: str, chat: Chat | None) -> str:
        if chat and not chat.is_console and is_chat_key(session_key):
            remember_chat(self.context, session_key, chat)
        sources = (feature.prompt_notes for feature in FEATURES if feature.prompt_notes)
        return "\n\n".join(filter(None, [await notes(self.context, session_key, chat) for notes in sources]))

    def wants_message(self, session_key: str) -> bool:
        return any(notes.are_wanted(self.context, session_key) for notes in MESSAGE_NOTES)

    async def notes_for_message(self, session_key: str, chat: Chat | None, message: str) -> str:
        texts = [await notes.write(self.context, session_key, chat, message) for notes in MESSAGE_NOTES]
        return "\n\n".join(filter(None, texts))

    async def session_ended(self, session_key: str, reason: str, at: int, session_id: str) -> None:
        await reset_log.record_session_end(self.context, session_key, reason, at, session_id)

    async def run(self) -> None:
        """`botcmds run`: serve until cancelled. Raises Problem if another is serving this home."""
        context, feed = self.context, ChangeFeed()

        def watch(watcher: Callable[[Context, Changes], Awaitable[None]]) -> Job:
            return lambda: watcher(context, feed.subscribe())  # A restarted job is told of every key again.

        jobs: dict[str, Job] = {
            "bridge": partial(self.bridge.listen, self, partial(log.info, "bridge: listening")),
            "bridge upkeep": partial(self.bridge.keep_current, context),
            "heartbeat": partial(keep_beating, self.settings.home, context.scheduler.failures),
            "retention": partial(every, _PRUNE_EVERY_SECONDS, self.prune),
            "resets": watch(partial(watch_resets, CHANGE_HANDLERS)),
        }
        for feature in FEATURES:
            jobs |= {name: partial(job, context) for name, job in feature.jobs.items()}
            jobs |= {name: watch(watcher) for name, watcher in feature.watchers.items()}
        for bot in self.settings.companions:
            name = f"{bot.channel} ({bot.account})"
            jobs[name] = partial(self._listen, bot, partial(log.info, "%s: listening", name))
        with sole_service(self.settings.home), language(self.settings.language):
            await self.context.scheduler.run(jobs)

    async def prune(self) -> bool:
        """One retention pass. Returns whether more is left to delete."""
        context, now = self.context, self.context.clock()
        context.db["deliveries"].delete_where("at < ?", [now - deduplicate.KEPT_FOR])
        context.db["confirmations"].delete_where("expires_at < ?", [now - DAY])
        left = [feature.prune(context, now) for feature in FEATURES if feature.prune]
        return context.events.prune(now - self.settings.retention_days * DAY, _PRUNE_BATCH) or any(left)

    async def close(self) -> None:
        context = self.context
        await context.scheduler.close()
        await context.messenger.close()
        await context.gateway.close()
        context.events.flush()
        context.db.close()

    async def _listen(self, bot: Bot, ready: Callable[[], None]) -> None:
        platform = self._platforms[bot.channel]
        # Without a readable config this raises, as there is no telling whose credentials they are.
        if is_assistants(await self.context.openclaw.view(), bot):
            raise CannotListen(
                f"these are the assistant's own credentials, and {platform.sharing_harm}. "
                "Create a second bot for botcmds, or use `botcmds install`, which needs none."
            )
        await platform.listen(self, bot, ready)
