"""What a feature declares. `botcmds.app` lists the features, and nothing else knows them."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.core.call import Call
from botcmds.core.command import Command
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.view import View

Handler = Callable[[Call], Awaitable[Reply]]
Arguments = TypeVar("Arguments")
Changes = Callable[[View], Awaitable[dict[str, tuple[Store, int]]]]
"""Gives each session key that changed since the last call, at first all, with its store and its stamp."""
ChangeHandler = Callable[[Context, Conversation], Awaitable[None]]


@dataclass(frozen=True)
class MessageNotes:
    """Text that depends on what was just asked. It goes beside that message, to spare the cached prompt."""

    are_wanted: Callable[[Context, str], bool]
    """For a session key. The message's text leaves the gateway only if they are."""
    write: Callable[[Context, str, Chat | None, str], Awaitable[str]]
    """Given the session key, the chat if that is known, and the message. It must not keep or log that."""


@dataclass(frozen=True)
class Feature:
    commands: Mapping[Command, Handler] = field(default_factory=dict)
    jobs: Mapping[str, Callable[[Context], Awaitable[None]]] = field(default_factory=dict)
    """They run under `botcmds run`, and are started again if they fail."""
    watchers: Mapping[str, Callable[[Context, Changes], Awaitable[None]]] = field(default_factory=dict)
    """Jobs that follow every key of OpenClaw's stores. Most features need only `on_change`."""
    on_change: ChangeHandler | None = None
    """Called when a chat's conversation has changed in the store, once its resets are recorded."""
    prompt_notes: Callable[[Context, str, Chat | None], Awaitable[str]] | None = None
    """Text for the prompt of a turn, given its session key and, if that is known, its chat."""
    message_notes: MessageNotes | None = None
    prune: Callable[[Context, int], bool | None] | None = None
    """Deletes what is too old at the given moment. Returns True if it left some for a next call."""


def with_arguments(
    read: Callable[[Call], Arguments], handle: Callable[[Call, Arguments], Awaitable[Reply]]
) -> Handler:
    """`read` turns what was typed after the command into a value, or raises Problem."""
    return lambda call: handle(call, read(call))
