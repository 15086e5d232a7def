"""What /session resume says."""

from collections.abc import Sequence

from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.text import Text, code, excerpt, plain
from botcmds.base.times import iso
from botcmds.core.call import Call
from botcmds.features.resume.earlier import Earlier
from botcmds.features.resume.recap import BUDGET, Recap
from botcmds.features.resume.restored import Restored
from botcmds.features.resume.store import Kind
from botcmds.sessions.autorecall import is_autorecall_on
from botcmds.sessions.describe_resets import name_cause, unless_running
from botcmds.sessions.quoting import Quote
from botcmds.sessions.reset_records import Reset

_WORDS = 60
_OTHERS = 3


def resumed(call: Call, restored: Restored, chosen: Earlier | None, earlier: Sequence[Earlier]) -> Reply:
    lines: list[Text] = []
    if chosen and (recap := restored.recaps.get(Kind.CONVERSATION)):
        if chosen.ended_by:
            when = call.when(recap.quotes[-1].message.at or chosen.ended_by.at)
            lines.append(t("✅ The conversation of {when} is back, from your next message", when=when))
        else:
            lines.append(t("✅ This conversation has expired, and will come back with your next message"))
        lines += _contents(recap)
    buttons = []
    if recap := restored.recaps.get(Kind.DROPPED):
        lines += [
            t("✅ What had dropped out of this conversation is back, from your next message"),
            *_contents(recap),
        ]
        if not is_autorecall_on(call.context.db, call.conversation):
            buttons.append(Button(t("Bring things back automatically"), "/session autorecall on"))
    count = sum(recap.count for recap in restored.recaps.values())
    return _done(
        call, restored, count, [*lines, *_terms(call, restored), *_others(call, chosen, earlier)], buttons
    )


def hit_restored(call: Call, restored: Restored, quotes: Sequence[Quote]) -> Reply:
    lines = [t("✅ It is back, with the messages around it, from your next message")]
    lines += [code(excerpt(each.message.text, _WORDS)) for each in quotes]
    return _done(call, restored, len(quotes), [*lines, *_terms(call, restored)], [])


def question(call: Call, chosen: Earlier, on_purpose: Reset, earlier: Sequence[Earlier]) -> list[Text]:
    words = {"cause": name_cause(on_purpose), "when": call.when(on_purpose.at)}
    return [
        t("❓ Bring the previous conversation back?")
        if chosen.number == 1
        else t("❓ Bring this conversation back?"),
        _line(call, chosen, may_hide=True),
        t("It was ended by {cause}, {when}.", **words)
        if on_purpose == chosen.ended_by
        else t("After it came {cause}, {when}.", **words),
        t("Someone may have wanted it gone."),
        *_others(call, chosen, earlier),
    ]


def listing(call: Call, earlier: Sequence[Earlier]) -> Reply:
    if not earlier:
        raise nothing_earlier()
    usable = [(each.number, each.first) for each in earlier if each.first]
    zone = call.view.user_zone
    return Reply(
        [t("🗂 Earlier conversations in this chat"), *(_line(call, each, may_hide=False) for each in earlier)],
        buttons=[
            Button(t("Bring back {number}", number=number), f"/session resume {number}")
            for number, _ in usable[:_OTHERS]
        ],
        data={
            "conversations": [
                {"number": n, "at": iso(first.at, zone) if first.at else None} for n, first in usable
            ]
        },
        personal=True,
    )


def nothing_earlier() -> Problem:
    return Problem(
        t("I find no earlier conversation in this chat to bring back."),
        t("If the assistant has forgotten something, try `/session why`."),
        finding="nothing-to-resume",
    )


def _done(call: Call, restored: Restored, count: int, lines: list[Text], buttons: list[Button]) -> Reply:
    data: dict[str, object] = {"messages": count, "characters": len(restored.text), "budget": BUDGET}
    return Reply(
        lines,
        buttons=[*buttons, Button(t("Take it away again"), "/session resume off")],
        data=data,
        change="",
    )


def _contents(recap: Recap) -> list[Text]:
    said = [excerpt(each.message.text, _WORDS) for each in recap.quotes if each.message.is_user]
    lines = [t("From `{first}` to `{last}`", first=said[0], last=said[-1]) if said[1:] else code(said[0])]
    if recap.has_gap:
        counts = {"first": len(recap.opening), "last": len(recap.latest)}
        lines.append(
            t("Messages: the first {first} and the last {last}. Those in between are left out.", **counts)
        )
        lines.append(t("`/recall` finds any of those."))
    else:
        lines.append(t("Messages: all {count}.", count=recap.count))
    return [*lines, t("The longest are shortened.")] if recap.is_shortened else lines


def _terms(call: Call, restored: Restored) -> list[Text]:
    lines = [
        t(
            "That is {size} of at most {budget} characters.",
            size=f"{len(restored.text):,}",
            budget=f"{BUDGET:,}",
        ),
        t("The assistant sees it in this chat only, until the next reset."),
        unless_running(call.context),
    ]
    return [line for line in lines if line]


def _others(call: Call, chosen: Earlier | None, earlier: Sequence[Earlier]) -> list[Text]:
    others = [each for each in earlier if each is not chosen and each.first]
    if not others:
        return []
    heading = t(
        "For another conversation, add its number: `{command}`", command=f"/session resume {others[0].number}"
    )
    more = [t("`/session resume list` shows them all.")] if others[_OTHERS:] else []
    return [Text(), heading, *(_line(call, each, may_hide=True) for each in others[:_OTHERS]), *more]


def _line(call: Call, each: Earlier, *, may_hide: bool) -> Text:
    """With `may_hide`, a group is not shown words that someone may have wanted gone."""
    at = (each.first.at if each.first else None) or (each.ended_by.at if each.ended_by else call.now)
    start = plain(f"{each.number}. ") + call.when(at)
    if each.first is None:
        return start + " " + t("(cannot be brought back)")
    if may_hide and each.on_purpose and call.chat.is_group:
        return start
    return start + " " + code(excerpt(each.first.text, _WORDS))
