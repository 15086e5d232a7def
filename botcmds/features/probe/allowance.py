"""What everyone but the owner may spend on probes in a day."""

from botcmds.base.durations import DAY
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.features.probe import store
from botcmds.sessions.describe import format_count


def require_allowance(call: Call, estimate: int) -> int | None:
    """Returns the tokens that this probe may use, or None for the owner, who has no limit."""
    if call.is_owner:
        return None
    settings = call.context.settings
    if not (settings.probe_runs_per_day and settings.probe_tokens_per_day):
        raise Problem(t("The owner has switched probes off for admins."), finding="probe-cap")
    _require_run(call, settings.probe_runs_per_day)
    return _require_tokens(call, estimate, settings.probe_tokens_per_day)


def _require_run(call: Call, limit: int) -> None:
    runs = store.capped_runs(call.context.db, call.chat, call.request.sender.id, call.now)
    if len(runs) >= limit:
        raise Problem(
            t("Probes spend the owner's tokens, so admins get {limit} a day.", limit=limit),
            t("The next is possible {when}.", when=call.when(runs[-limit] + DAY)),
            finding="probe-cap",
        )


def _require_tokens(call: Call, needed: int, budget: int) -> int:
    charges = store.charges(call.context.db, call.now)
    left = budget - sum(tokens for _, tokens in charges)
    if needed <= left:
        return left
    reason = t(
        "Everyone but the owner shares {budget} tokens a day, and {left} are left.",
        budget=format_count(budget),
        left=format_count(max(left, 0)),
    )
    step = t("Try fewer turns and no padding, or ask the owner to run it.")
    for started_at, tokens in charges:
        left += tokens
        if needed <= left:
            step = t("The next is possible {when}.", when=call.when(started_at + DAY))
            break
    headline = t("I did not start this probe: it needs about {tokens} tokens.", tokens=format_count(needed))
    raise Problem(headline, reason, step, finding="probe-budget")
