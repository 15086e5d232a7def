"""How many earlier turns OpenClaw sends to the model, which follows the shape of the session key. Pure."""

import math
import re
from dataclasses import dataclass
from typing import Any

from botcmds.openclaw.config.accounts import accounts_of
from botcmds.openclaw.config.load import dig, section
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
    blocks = {f"channels.{channel}": section(config, "channels", channel)}
    if traits.history_batches and (own := accounts_of(config, channel).get(account)):
        blocks = {f"channels.{channel}.accounts.{account}": own, **blocks}
    name = "dmHistoryLimit" if peer else "historyLimit"
    choices = [(f"{path}.{name}", block.get(name)) for path, block in blocks.items()]
    # An account's `dms` replaces the channel's as a whole.
    if peer and (path := next((path for path, block in blocks.items() if "dms" in block), None)):
        choices.insert(0, (f"{path}.dms.{peer}.historyLimit", dig(blocks[path], "dms", peer, "historyLimit")))
    source, turns = next(((at, value) for at, value in choices if isinstance(value, int)), ("", 0))
    if turns <= 0:
        return None
    return HistoryLimit(turns, source, math.ceil(turns * 1.5) if traits.history_batches else turns)
