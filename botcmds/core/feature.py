"""What a feature declares. `botcmds.app` lists the features, and nothing else knows them."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.core.call import Call
from botcmds.core.command import Command
from botcmds.core.context import Context

Handler = Callable[[Call], Awaitable[Reply]]
Arguments = TypeVar("Arguments")


@dataclass(frozen=True)
class Feature:
    commands: Mapping[Command, Handler] = field(default_factory=dict)
    jobs: Mapping[str, Callable[[Context], Awaitable[None]]] = field(default_factory=dict)
    """They run under `botcmds run`, and are started again if they fail."""
    prompt_notes: Callable[[Context, str, Chat | None], Awaitable[str]] | None = None
    """Text for the prompt of a turn, given its session key and, if that is known, its chat."""
    prune: Callable[[Context, int], None] | None = None
    """Deletes what is too old at the given moment."""


def with_arguments(
    read: Callable[[Call], Arguments], handle: Callable[[Call, Arguments], Awaitable[Reply]]
) -> Handler:
    """`read` turns what was typed after the command into a value, or raises Problem."""
    return lambda call: handle(call, read(call))
