"""How many earlier turns OpenClaw sends to the model, which follows the shape of the session key. Pure."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from botcmds.openclaw.config.accounts import account_path, accounts_of
from botcmds.openclaw.config.load import KeyPath, dig, section
from botcmds.openclaw.releases import ReleaseTraits

_KEY = re.compile(
    r"agent:[^:]+:(?P<channel>[^:]+):"
    r"(?:(?:group|channel):.+|(?:(?P<account>[^:]+):)??(?:direct|dm):(?P<peer>.+?)(?::(?:thread|topic):\d+)?)"
)


@dataclass(frozen=True)
class HistoryLimit:
    """A turn is one message from the user's side, with all that answers it."""

    turns: int
    key: str
    """The config key that sets it. 0 there means no limit."""
    most: int
    """History may grow to this many turns before it is cut back to `turns`."""
    path: KeyPath = field(default=(), compare=False)
    """That key's parts, as the config spells them."""

    def kept(self, earlier: int) -> int:
        """How many of `earlier` turns are sent along with the next message."""
        if earlier <= self.most:
            return earlier
        return self.turns + (earlier - self.turns) % (self.most - self.turns + 1)

    @property
    def first_turn_leaves_at(self) -> int:
        """The first turn whose request no longer holds turn 1."""
        return self.most + 2


def history_limit(
    traits: ReleaseTraits, config: dict[str, Any], key: str, account: str
) -> HistoryLimit | None:
    """The limit on the session `key`, reached through the assistant's `account`. None if all is sent."""
    if not (shape := _KEY.fullmatch(key)):
        return None
    if shape["account"] and not traits.history_batches:
        return None
    channel, peer = shape["channel"], shape["peer"]
    blocks: list[KeyPath] = [("channels", channel)]
    if traits.history_batches and accounts_of(config, channel).get(account):
        blocks.insert(0, account_path(config, channel, account))
    paths = [(*block, "dmHistoryLimit" if peer else "historyLimit") for block in blocks]
    # An account's `dms` replaces the channel's as a whole.
    if peer and (holder := next((block for block in blocks if "dms" in section(config, *block)), None)):
        paths.insert(0, (*holder, "dms", peer, "historyLimit"))
    path = next((path for path in paths if isinstance(dig(config, *path), int)), None)
    if path is None or (turns := dig(config, *path)) <= 0:
        return None
    most = math.ceil(turns * 1.5) if traits.history_batches else turns
    return HistoryLimit(turns, ".".join(path), most, path)
