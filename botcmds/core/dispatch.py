"""From a request to a reply: parse, count once, check access, run, log."""

import logging
import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from botcmds.base.chat import Request, Way
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Problem, Progress, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import code
from botcmds.base.times import now_ms
from botcmds.core import access
from botcmds.core import deduplicate as deliveries
from botcmds.core.call import Call
from botcmds.core.parser import MAX_COMMAND_CHARACTERS, Parsed, parse
from botcmds.openclaw.config.accounts import resolve_account
from botcmds.openclaw.view import View
from botcmds.storage.database import storage_problem
from botcmds.storage.event_log import Event

if TYPE_CHECKING:
    from botcmds.app import App

log = logging.getLogger(__name__)


async def answer(app: "App", request: Request) -> Reply | None:
    """None if the line is not ours, or was answered already."""
    chat, now = request.chat, now_ms()
    # Half a surrogate pair, which JSON can carry, could be neither stored nor sent.
    text = request.text[: MAX_COMMAND_CHARACTERS + 1].encode("utf-8", "replace").decode()
    parsed = parse(text, addressed=request.addressed, bare_session=chat.way is Way.COMPANION)
    if parsed is None:
        return None
    path = parsed.command.path if parsed.command else ""
    try:
        if not deliveries.claim(app.db, request, f"{path} {fold(parsed.arguments)}", now):
            return None
    except sqlite3.Error:
        pass  # Looking is harmless twice, and a change fails on the same database.
    chosen = choose_language(request.locale, text, app.settings.language)
    with language(chosen):
        if request.role is None and not app.rate_limit.allows(chat.channel, request.sender.id):
            limit = app.rate_limit.per_minute
            return Problem(
                t("That is more than {limit} commands a minute. Wait a little.", limit=limit)
            ).reply(trusted=False)
        calls: list[Call] = []
        reply = await _guarded(app, request, _run(app, request, parsed, request.at or now, calls))
    call = calls[0] if calls else None
    change = call.change if call else None
    is_refusal = any(str(finding).startswith("needs-") for finding in _findings(reply))
    outcome = "ok" if reply.ok else "refused" if is_refusal else "failed"
    kind, path = "command" if change is None else "change", call.command.path if call else path
    app.events.record(Event(now, kind, chat, path, outcome, request.sender.id, change or ""))
    if reply.then is None:
        return reply
    long_work = reply.then

    async def then(progress: Progress) -> Reply:
        with language(chosen):
            return await _guarded(app, request, long_work(progress))

    return replace(reply, then=then)


def _findings(reply: Reply) -> list[object]:
    findings = reply.data.get("findings")
    return findings if isinstance(findings, list) else []


async def _guarded(app: "App", request: Request, work: Awaitable[Reply]) -> Reply:
    try:
        return await work
    except Problem as raised:
        problem = raised
    except sqlite3.Error as error:
        problem = storage_problem(error)
    except Exception:
        log.exception("A command failed")
        problem = Problem(t("botcmds failed on this command. Its log has the details."))
    if problem.private is None or request.chat.is_group:
        return problem.reply(trusted=False)
    return problem.reply(trusted=access.is_owner(app.settings, app.openclaw.last_good, request))


async def _admitting_view(app: "App", request: Request) -> tuple[View, Request]:
    """While the config is broken, a gateway goes on with the last good one, and so does this check."""
    broken = None
    try:
        view: View | None = await app.openclaw.fresh_view()
    except Problem as problem:
        view, broken = app.openclaw.last_good, problem
    if view is None:
        assert broken
        is_known = (
            request.role or request.chat.way is Way.BRIDGE or access.is_owner(app.settings, None, request)
        )
        raise (
            broken
            if is_known
            else Problem(broken.lines[0], t("The owner can run `botcmds doctor` to see why."))
        )
    account = resolve_account(view.data, request.chat.channel, request.chat.account)
    request = replace(request, chat=replace(request.chat, account=account))
    access.require_admission(app.settings, view, request)
    if broken:
        raise broken
    return view, request


async def _run(app: "App", request: Request, parsed: Parsed, now: int, calls: list[Call]) -> Reply:
    if len(request.text) > MAX_COMMAND_CHARACTERS:
        raise Problem(t("A command takes at most {limit} characters.", limit=MAX_COMMAND_CHARACTERS))
    view, request = await _admitting_view(app, request)
    if parsed.command is None:
        hint = t("Did you mean `{guess}`?", guess=parsed.guess) if parsed.guess else t("See `/session help`.")
        raise Problem(t("I do not know that command."), hint)
    calls.append(Call(app, request, view, now, parsed.command, parsed.arguments))
    return await execute(calls[0])


async def execute(call: Call) -> Reply:
    command = call.command
    await call.require(command.role)
    if call.arguments and not command.arguments:
        raise Problem(
            *call.misuse(t("That command takes nothing after it.")).lines, t("See `/session help`.")
        )
    if not call.arguments and any(argument.required for argument in command.arguments):
        meanings = [code(a.usage) + " " + t(a.description) for a in command.arguments if not a.choices]
        raise Problem(*call.misuse(t("That command needs more after it.")).lines, *meanings)
    module, _, name = command.handler.partition(":")
    handler: Callable[[Call], Awaitable[Reply]] = getattr(import_module(f"botcmds.commands.{module}"), name)
    reply = await handler(call)
    return replace(reply, personal=True) if command.personal else reply
