"""From a request to a reply: parse, count once, check access, run, log."""

import logging
import sqlite3
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace

from botcmds.base.chat import Request, Way
from botcmds.base.i18n import current_language, language, t
from botcmds.base.reply import Problem, Progress, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import code
from botcmds.core import access, deduplicate
from botcmds.core.call import Call
from botcmds.core.confirm import CONFIRM, redeem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.core.feature import Handler
from botcmds.core.languages import known_language, learn_language
from botcmds.core.parser import MAX_COMMAND_CHARACTERS, Parsed, parse
from botcmds.core.rate_limit import RateLimit
from botcmds.openclaw.channels import resolve_account
from botcmds.openclaw.readonly import reusing_connections
from botcmds.openclaw.view import View
from botcmds.storage.database import storage_problem
from botcmds.storage.event_log import Event

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, context: Context, handlers: Mapping[str, Handler]) -> None:
        self.handlers = dict(handlers)
        self._context = context
        self._rate_limit = RateLimit(context.settings.commands_per_minute)

    async def answer(self, request: Request) -> Reply | None:
        """None if the line is not ours, or was answered already."""
        context, chat, now = self._context, request.chat, self._context.clock()
        # Half a surrogate pair, which JSON can carry, could be neither stored nor sent.
        text = request.text[: MAX_COMMAND_CHARACTERS + 1].encode("utf-8", "replace").decode()
        parsed = parse(
            context.commands, text, addressed=request.addressed, bare_session=chat.way is Way.COMPANION
        )
        if parsed is None:
            return None
        if not _only_looks(parsed):
            await context.db.unlocked()
        if not self._is_first_copy(request, parsed, now):
            return None
        with language(known_language(context, request) or context.settings.language):
            if request.role is None and not self._rate_limit.allows(chat.channel, request.sender.id):
                limit = self._rate_limit.per_minute
                return Problem(
                    t("That is more than {limit} commands a minute. Wait a little.", limit=limit)
                ).reply(trusted=False)
            # A change may wait for the gateway, which no connection of ours should stand in the way of.
            with reusing_connections() if _only_looks(parsed) else nullcontext():
                path, reply = await self._run(request, parsed, request.at or now)
        outcome = "ok" if reply.ok else "refused" if reply.is_refusal else "failed"
        kind, path = "command" if reply.change is None else "change", reply.logged_as or path
        name = "" if reply.change is None else request.sender.name
        context.events.record(
            Event(now, kind, chat, path, outcome, request.sender.id, reply.change or "", name)
        )
        if reply.change is not None:
            await context.openclaw.working_view()  # The next look must see an edit of ours, however big.
        return reply

    def _is_first_copy(self, request: Request, parsed: Parsed, now: int) -> bool:
        try:
            return deduplicate.claim(
                self._context.db, request, f"{parsed.path} {fold(parsed.arguments)}", now
            )
        except sqlite3.Error as error:
            # Looking is harmless twice, and a change fails on the same database.
            log.debug("Cannot tell whether a command came twice: %s", error)
            return True

    async def _run(self, request: Request, parsed: Parsed, now: int) -> tuple[str, Reply]:
        """Also returns the command that ran, which for a confirmation is the one confirmed."""
        try:
            call = await self._call_for(request, parsed, now)
        except Exception as error:
            return parsed.path, self._failure(request, error)
        with language(await learn_language(call) or self._context.settings.language):
            try:
                await _require_usable(call)
                if call.command is CONFIRM:
                    call = redeem(call)
                    await _require_usable(call)
                reply = await self.handlers[call.command.path](call)
            except Exception as error:
                return call.command.path, self._failure(request, error)
            reply = self._with_guarded_work(request, reply)
        return call.command.path, replace(reply, personal=True) if call.command.personal else reply

    def _with_guarded_work(self, request: Request, reply: Reply) -> Reply:
        """Long work goes on in the command's language, and its failure too is a reply."""
        chosen = current_language()
        if (long_work := reply.then) is None:
            return reply

        async def then(progress: Progress) -> Reply:
            with language(chosen):
                try:
                    return await long_work(progress)
                except Exception as error:
                    return self._failure(request, error)

        return replace(reply, then=then)

    async def _call_for(self, request: Request, parsed: Parsed, now: int) -> Call:
        if len(request.text) > MAX_COMMAND_CHARACTERS:
            raise Problem(t("A command takes at most {limit} characters.", limit=MAX_COMMAND_CHARACTERS))
        view, request = await _admitting_view(self._context, request, may_lag=_only_looks(parsed))
        if parsed.command is None:
            hint = (
                t("Did you mean `{guess}`?", guess=parsed.guess)
                if parsed.guess
                else t("See `/session help`.")
            )
            raise Problem(t("I do not know that command."), hint)
        found: Conversation | Problem
        try:
            found = await find_conversation(view, request.chat, request.sender, request.session_key)
        except Problem as problem:
            found = problem
        return Call(self._context, request, view, now, parsed.command, parsed.arguments, found)

    def _failure(self, request: Request, error: Exception) -> Reply:
        if isinstance(error, sqlite3.Error):
            log.warning("A command could not use the database: %s", error)
            error = storage_problem(error)
        if not isinstance(error, Problem):
            log.error("A command failed", exc_info=error)
            error = Problem(t("botcmds failed on this command. Its log has the details."))
        settings, view = self._context.settings, self._context.openclaw.last_good
        return error.reply(trusted=not request.chat.is_group and access.is_owner(settings, view, request))


def _only_looks(parsed: Parsed) -> bool:
    return parsed.command is None or parsed.command.only_looks(parsed.arguments)


async def _admitting_view(context: Context, request: Request, *, may_lag: bool) -> tuple[View, Request]:
    """While the config is broken, a gateway goes on with the last good one, and so does this check."""
    broken = None
    try:
        view: View | None = await context.openclaw.view(may_lag=may_lag)
    except Problem as problem:
        view, broken = context.openclaw.last_good, problem
    if view is None:
        assert broken
        is_known = (
            request.role or request.chat.way is Way.BRIDGE or access.is_owner(context.settings, None, request)
        )
        raise (
            broken
            if is_known
            else Problem(broken.lines[0], t("The owner can run `botcmds doctor` to see why."))
        )
    account = resolve_account(view.data, request.chat.channel, request.chat.account)
    request = replace(request, chat=replace(request.chat, account=account))
    access.require_admission(context.settings, view, request)
    if broken:
        raise broken
    return view, request


async def _require_usable(call: Call) -> None:
    command = call.command
    await call.require(command.role)
    if call.arguments and not command.arguments:
        raise Problem(
            *call.misuse(t("That command takes nothing after it.")).lines, t("See `/session help`.")
        )
    if not call.arguments and any(argument.required for argument in command.arguments):
        meanings = [code(a.usage) + " " + t(a.description) for a in command.arguments if not a.choices]
        raise Problem(*call.misuse(t("That command needs more after it.")).lines, *meanings)
