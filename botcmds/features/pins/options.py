"""What is typed after /remember: the options, then the fact."""

import re
from typing import Any, NamedTuple

from botcmds.base.durations import DAY, MINUTE, parse_duration
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold, nearest
from botcmds.base.text import excerpt
from botcmds.core.call import Call
from botcmds.core.command import Argument
from botcmds.features.pins.pin import Target

TO = Argument(
    "to",
    gettext_noop("Who gets it"),
    choices=("here", "me", "memory"),
    prefix="to:",
    spellings=("这里", "我", "记忆"),
    in_chinese="给:",
)
FOR = Argument("for", gettext_noop("How long it holds, such as 2d"), prefix="for:", in_chinese="保留:2天")
REPLACE = Argument(
    "replace", gettext_noop("The id of a pin that it replaces"), prefix="replace:", in_chinese="替换:<编号>"
)

POINTING_WORDS = ("this", "that", "it", "这个", "这条", "这句", "这句话", "这条消息", "上面这句")
_LONGEST_LIFE = 3650 * DAY
_END = r"[\s:：,，]*"
_TO = re.compile(rf"(?:[tTｔＴ][oOｏＯ]|给) ?[:：](\s*)([A-Za-zＡ-Ｚａ-ｚ]+|这里|记忆|[^\s,，:：]+){_END}")
_FOR = re.compile(rf"(?:[fFｆ][oOｏ][rRｒ]|保留) ?[:：](\s*)([^\s,，]+){_END}")
_REPLACE = re.compile(rf"(?:replace|替换) ?(?:[:：] ?[pｐ]?|[pｐ])(\d{{1,12}})(?!\d){_END}", re.IGNORECASE)


class Wish(NamedTuple):
    text: str
    target: Target | None = None
    lasts: int | None = None
    replaces: int | None = None

    def as_payload(self, target: Target) -> dict[str, Any]:
        return self._replace(target=target)._asdict()


def read_wish(call: Call) -> Wish:
    if call.confirmed is not None:
        return Wish(**{**call.confirmed, "target": Target(call.confirmed["target"])})
    wish = Wish(call.arguments)
    while (shorter := _take_target(wish) or _take_life(wish) or _take_replaced(wish)) is not None:
        wish = shorter
    if fold(wish.text).rstrip(".。!") not in ("", *POINTING_WORDS):
        return wish
    if call.request.quoted:
        return wish._replace(text=call.request.quoted)
    if wish.text or wish.lasts or wish.replaces:
        raise Problem(
            t("What should I remember?"),
            t("Reply to that message with `/remember`, or write the fact after the command."),
        )
    return wish


def _take_target(wish: Wish) -> Wish | None:
    """A slip such as `to:mee` must not send a private fact to the default place."""
    if wish.target or not (match := _TO.match(wish.text)):
        return None
    if name := TO.choice(word := fold(match[2])):
        return wish._replace(target=Target(name), text=wish.text[match.end() :])
    if match[1] and not nearest(word, TO.choices, 0.8):
        return None  # "To: Anna, the keys are…" is a fact.
    raise Problem(
        t("Not pinned: `{typed}` is not a place that I know.", typed=f"to:{excerpt(word, 30)}"),
        t("Write `to:here`, `to:me` or `to:memory` before the fact."),
    )


def _take_life(wish: Wish) -> Wish | None:
    if wish.lasts or not (match := _FOR.match(wish.text)) or (match[1] and not match[2][0].isdecimal()):
        return None
    if not MINUTE <= (lasts := parse_duration(match[2])) <= _LONGEST_LIFE:
        raise Problem(t("Not pinned: a pin can hold for 1 minute to 10 years."))
    return wish._replace(lasts=lasts, text=wish.text[match.end() :])


def _take_replaced(wish: Wish) -> Wish | None:
    if wish.replaces or not (match := _REPLACE.match(wish.text)):
        return None
    return wish._replace(replaces=int(match[1]), text=wish.text[match.end() :])
