"""Doctor's look at the chats: the first page of `/session all`."""

import sqlite3

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import join
from botcmds.core.context import Context
from botcmds.core.platforms import Check
from botcmds.features.status.all_rules import rule_overview, rule_warnings
from botcmds.features.status.overview import PAGE
from botcmds.features.status.survey import survey
from botcmds.openclaw.view import View


async def chat_checks(context: Context, view: View) -> list[Check]:
    """Never a failure: the store, the config and the database have checks of their own."""
    if not (validated := view.validated()).is_usable:
        return []
    checks = [Check(True, line) for line in rule_overview(validated)]
    checks += [Check(True, finding.text, finding.fix) for finding in rule_warnings(validated)]
    try:
        found = await survey(context, view, context.clock())
    except (Problem, sqlite3.Error):
        return checks
    for chat in found.chats[:PAGE]:
        text = t("{label}: {text}", label=chat.name, text=join(" · ", [chat.summary, *chat.problems]))
        checks.append(Check(True, text, t("Send `/sess why` in that chat.") if chat.troubles else None))
    if found.has_older or found.chats[PAGE:]:
        checks.append(Check(True, t('For the other chats: `botcmds say "/session all 2"`')))
    return checks
