"""/recall <words or a whole question>."""

from functools import partial

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, plain
from botcmds.base.times import iso
from botcmds.core.call import Call
from botcmds.sessions.search import describe
from botcmds.sessions.search.findings import Finding, Searcher, answer_by_searching
from botcmds.sessions.search.past import CLOSE_FIT
from botcmds.sessions.search.said import Said

_HITS = 5
_LONGEST = 500


def read_words(call: Call) -> str:
    if call.arguments and (not any(map(str.isalnum, call.arguments)) or len(call.arguments) > _LONGEST):
        raise call.misuse(t("Give a few words or a question, in at most {limit} characters.", limit=_LONGEST))
    return call.arguments


async def recall(call: Call, typed: str) -> Reply:
    if not typed:  # As from the button under a status.
        ask = t("🔎 What should I look for? Send a few words, such as `/recall spare key`")
        return Reply([ask], data={"hits": []})
    return await answer_by_searching(call, partial(_answer, typed))


def _answer(typed: str, searcher: Searcher) -> Reply:
    findings = searcher.search(typed, _HITS)
    lines, buttons = [_headline(findings)], []
    for place, finding in enumerate(findings, 1):
        number = place if len(findings) > 1 else None
        source = plain(f"{number}. " if number else "") + describe.source(searcher, finding.hit.found)
        lines += [Text(), source, describe.quote(finding, typed), describe.standing(searcher, finding)]
        buttons += describe.buttons(searcher, finding, number)
    if not findings:
        lines += _after_nothing(searcher)
    if searcher.past.is_partial:
        lines += [Text(), t("Some of the oldest messages, or some other chats, were not searched.")]
    return Reply(lines, buttons=buttons, data={"hits": [_data(searcher, each) for each in findings]})


def _headline(findings: list[Finding]) -> Text:
    if not findings:
        return t("🔎 I found nothing with those words")
    if findings[0].hit.fit < CLOSE_FIT and not findings[0].hit.has_all:
        return t("🔎 I found nothing with all of that. These come closest")
    if findings[0].seen is None:
        return t("🔎 Found it, but I cannot tell whether the assistant sees it")
    if findings[0].seen:
        return t("🔎 Found it, and the assistant sees it")
    return t("🔎 Found it, but the assistant does not see it now")


def _after_nothing(searcher: Searcher) -> list[Text]:
    """Only this search's reach is known, so it never says that the thing was not said."""
    if searcher.call.is_private:
        reach = t("I searched your chats, your pins and the assistant's files.")
    elif searcher.past.reader.is_admin:
        reach = t("I searched this chat and its pins.")
    else:
        reach = t("I searched what you may read of this chat, and its pins. An admin may find more.")
    return [reach, t("Try other words: I match words, not meanings.")]


def _data(searcher: Searcher, finding: Finding) -> dict[str, object]:
    found = finding.hit.found
    if isinstance(found, Said):
        at, role, key = found.message.at, "user" if found.message.is_user else "assistant", found.key
    else:
        at, role, key = found.at, "pin" if found.pin else "file", None
    return {
        "text": found.text,
        "at": iso(at or None, searcher.call.view.zone),
        "role": role,
        "session_key": key,
        "seen": finding.seen,
        "cause": finding.cause,
        "restore": describe.restore_command(searcher, finding),
    }
