"""/session all: the owner's overview of every chat."""

import math

from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, excerpt, plain
from botcmds.core.call import Call
from botcmds.features.status.all_rules import reset_triggers, rule_overview, rule_warnings
from botcmds.features.status.survey import BATCH, ChatState, Survey, survey
from botcmds.sessions.describe import fix_buttons, fix_line

PAGE = 8
LAST_PAGE = 99_999
_PAGES_A_BATCH = BATCH // PAGE


def read_page(call: Call) -> int:
    typed = with_digits(fold(call.arguments)).removeprefix("第").removesuffix("页") or "1"
    if not (typed.isdecimal() and 1 <= int(typed) <= LAST_PAGE):
        raise call.misuse(t("`{typed}` is not a page number.", typed=excerpt(call.arguments, 30)))
    return int(typed)


async def overview(call: Call, page: int) -> Reply:
    if call.chat.is_group:
        raise Problem(
            t("That names your other chats, so send `/session all` in your DM."), finding="needs-dm"
        )
    batch, within = divmod(page - 1, _PAGES_A_BATCH)
    found = await survey(call.context, call.view, call.now, batch)
    shown = found.chats[within * PAGE : (within + 1) * PAGE]
    if not shown and page > 1 and not found.has_older:
        raise Problem(t("There is no page {page}. See `/session all`.", page=page))
    lines = [_heading(found, batch, page), *(line for chat in shown for line in _chat_lines(chat))]
    validated = call.view.validated()
    findings = [*validated.findings, *(rule_warnings(validated) if validated.is_usable else [])]
    if page == 1:
        lines += [Text(), *(rule_overview(validated) if validated.is_usable else [])]
        for finding in findings:
            lines += [plain("⚠️ ") + finding.text, fix_line(finding.fix, in_group=False)]
    buttons = (
        [Button(t("Previous page"), f"/session all {page - 1}")] if page > 1 else fix_buttons(call, findings)
    )
    if found.has_older or within + 1 < math.ceil(len(found.chats) / PAGE):
        buttons.append(Button(t("Next page"), f"/session all {page + 1}"))
    data: dict[str, object] = {
        "chats": [_chat_data(chat) for chat in shown],
        "findings": [finding.id for finding in findings],
        "reset_triggers": reset_triggers(validated),
    }
    return Reply(lines, buttons=buttons, data=data)


def _heading(found: Survey, batch: int, page: int) -> Text:
    count = len(found.chats)
    if batch:
        return t("🗂️ Chats that were used longer ago, worst first (page {page})", page=page)
    if found.has_older:
        return t("🗂️ The {count} chats used most recently, worst first (page {page})", count=count, page=page)
    if count > PAGE:
        return t("🗂️ All {count} chats, worst first (page {page})", count=count, page=page)
    return t("🗂️ All chats, worst first") if count else t("🗂️ The assistant has no conversations yet")


def _chat_lines(chat: ChatState) -> list[Text]:
    problems = [plain("⚠️ ") + problem for problem in chat.problems]
    return [Text(), chat.name, *filter(None, [chat.summary, *problems])]


def _chat_data(chat: ChatState) -> dict[str, object]:
    return {
        "session_key": chat.key,
        "name": str(chat.name),
        "next_loss": chat.loss.cause.value if chat.loss else None,
        "pins": chat.pins,
        "problems": [trouble.value for trouble in chat.troubles],
    }
