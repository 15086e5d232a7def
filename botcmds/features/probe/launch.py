"""What every probe does before it spends a token, and the lock under which it runs."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Progress, Reply
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.features.probe import store
from botcmds.features.probe.allowance import require_allowance
from botcmds.features.probe.diagnosis import Verdict
from botcmds.features.probe.guard import is_guarded, unguarded
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError

ASKS_ABOVE_TOKENS = 60_000

Work = Callable[[Progress, int, int | None], Awaitable[Reply]]
"""It is given the probe's number, and the tokens that it may use if there is a limit."""


async def refusal(call: Call, estimate: int, *, notes_calls: bool = False) -> Reply | None:
    """Raises Problem, or returns the reply for a gateway that does not answer. None if it may run."""
    if store.running(call.context.db):
        raise _busy()
    require_allowance(call, estimate)
    try:
        if not await is_guarded(call.context, notes_calls=notes_calls):
            raise unguarded()
    except GatewayError as error:
        return _without_gateway(error)
    return None


def must_ask(call: Call, estimate: int) -> bool:
    return estimate > ASKS_ABOVE_TOKENS and call.confirmed is None


def launch(call: Call, estimate: int, first: Reply, work: Work) -> Reply:
    context = call.context
    if (lock := store.take_lock(context.settings.home)) is None:
        raise _busy()
    try:
        # Another probe may have come and gone since the first look. Under the lock, none can.
        tokens_left = require_allowance(call, estimate)
        sender, is_capped = call.request.sender.id, not call.is_owner
        number = store.begin(context.db, call.chat, sender, call.now, is_capped=is_capped, estimate=estimate)
    except BaseException:
        lock.release()
        raise

    async def locked(show: Progress) -> Reply:
        try:
            return await work(show, number, tokens_left)
        except Problem:
            store.forget(context.db, number)
            raise
        finally:
            lock.release()

    return replace(first, then=locked)


def leftover_note() -> Text:
    return t("Its test conversations will be deleted once the gateway answers.")


def _busy() -> Problem:
    return Problem(
        t("A probe is already running, and only one runs at a time."),
        t("Wait for it, or send `/probe stop` where it was started."),
        finding="probe-running",
    )


def _without_gateway(error: GatewayError) -> Reply:
    cause = t("the gateway is unreachable")
    if not isinstance(error, GatewayDown):
        cause = t("the gateway refuses botcmds' credentials")
    headline = t("The probe could not start: {cause}. No turn was run.", cause=cause)
    reply = Problem(headline, t("Run `botcmds doctor`."), finding="gateway-down").reply(trusted=False)
    return replace(reply, data={**reply.data, "verdict": Verdict.INCONCLUSIVE, "arms": []})
