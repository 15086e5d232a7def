"""OpenClaw's own estimate of a text's tokens, which is what its thresholds are compared with."""

import math
import re
from typing import Any

from botcmds.base.text import utf16_length
from botcmds.openclaw.config.load import dig, items

_WEIGHTS = (
    (re.compile("[\xb7\u3000-\u319f\u4e00-\u9fa5\uac00-\ud7af\uff01-\uff60]"), 3),
    (
        re.compile(
            "[\u1100-\u11ff\u2e80-\u2fff\u31a0-\u4dff\u9fa6-\ua4ff\ua960-\ua97f\ud7b0-\ud7ff\uf900-\ufaff]"
        ),
        11,
    ),
    (re.compile("[\ufe10-\ufe4f\uff61-\uffdc\uffe0-\uffe6]"), 7),
    (re.compile("[\U0001b000-\U0001b16f\U0001f200-\U0001f2ff\U00020000-\U0003347f]"), 14),
)
"""What a character of each kind counts for, beyond its length."""


def estimate_tokens(text: str) -> int:
    """Four characters make a token, but a common Chinese, Japanese or Korean one is a token by itself."""
    extra = 0 if text.isascii() else sum(len(kind.findall(text)) * weight for kind, weight in _WEIGHTS)
    return math.ceil((utf16_length(text) + extra) / 4)


def estimate_message(message: dict[str, Any]) -> int:
    if isinstance(content := message.get("content"), str):
        return estimate_tokens(content)
    parts = (
        dig(part, name) for part in items(message, "content") for name in ("text", "thinking", "arguments")
    )
    return estimate_tokens("".join(map(str, filter(None, parts))))
