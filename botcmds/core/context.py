"""What the features work with, for one OpenClaw."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from botcmds.base.chat import Chat
from botcmds.core import service_lock
from botcmds.core.command import CommandTable
from botcmds.core.messenger import Messenger
from botcmds.core.platforms import BridgeState
from botcmds.core.scheduler import Scheduler
from botcmds.core.settings import Settings
from botcmds.openclaw.installation import Installation
from botcmds.openclaw.rpc.client import GatewayClient
from botcmds.storage.database import Database
from botcmds.storage.event_log import EventLog


class NoteKind(StrEnum):
    """What botcmds adds to every turn of a chat."""

    PINS = "pins"
    RESTORED = "restored"


class Pinned(NamedTuple):
    """A pin, as other features see it."""

    label: str
    text: str
    day: str
    is_in_file: bool
    group: Chat | None = None
    """Where it holds, if that is not the asker's chat."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    clock: Callable[[], int]
    """The time now, in ms since 1970."""
    db: Database
    events: EventLog
    openclaw: Installation
    gateway: GatewayClient
    bridge: BridgeState
    messenger: Messenger
    scheduler: Scheduler
    commands: CommandTable
    prompt_notes: Mapping[NoteKind, Callable[["Context", str, Chat | None], Awaitable[str]]]
    """Those features' `prompt_notes`, for the model of the next prompt."""
    pins: Callable[[Any], list[Pinned]]
    """The pins that a `Call` may search. That class cannot be named here, as it is built on this one."""

    def is_service_running(self) -> bool:
        """Whether `botcmds run` is at work, in this process or in another."""
        return self.scheduler.is_running or service_lock.is_running(self.settings.home)
