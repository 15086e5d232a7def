"""What will happen to a conversation, and by which rule."""

import logging
import math
import sqlite3
from dataclasses import dataclass, replace
from enum import StrEnum

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text, join
from botcmds.core.call import Call
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.policy.expiry import Clock, Clocks, Verdict
from botcmds.openclaw.policy.resolve import Policy, layers_for
from botcmds.openclaw.releases import NEWEST, OLDEST, ReleaseTraits, version_text
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import ValidatedConfig, View
from botcmds.sessions.describe import describe_rule, finding_lines
from botcmds.sessions.timeouts import Timeout, find_timeout, why_not_enforced

log = logging.getLogger(__name__)


class Exemption(StrEnum):
    """Why OpenClaw will let a due reset pass."""

    SKIPPED = "skipped"
    LOCKED = "locked"
    CLI = "cli"


@dataclass(frozen=True)
class Forecast:
    conversation: Conversation
    validated: ValidatedConfig
    policy: Policy
    now: int
    by_rule: Verdict | None
    """By OpenClaw's rule alone. None before the first message."""
    exemption: Exemption | None
    timeout: Timeout | None = None
    """The chat's own, if it has one that is shorter than OpenClaw's."""
    not_enforced: Text | None = None
    """Why that timeout is not being enforced, if it is not."""
    is_timeout_unknown: bool = False
    """The chat may have a timeout, but botcmds' database cannot be read."""

    @property
    def traits(self) -> ReleaseTraits:
        return self.validated.traits

    @property
    def idle_minutes(self) -> int | None:
        return self.timeout.minutes if self.timeout else self.policy.idle_limit

    @property
    def if_enforced(self) -> Verdict | None:
        """Whichever comes first of OpenClaw's rule and the chat's own timeout."""
        entry, verdict = self.conversation.entry, self.by_rule
        if self.timeout is None or entry is None or verdict is None or entry.is_blank:
            return verdict
        deadline = self.timeout.deadline(entry.last_message_at)
        comes_first = not verdict.is_expired if verdict.deadline is None else deadline < verdict.deadline
        return Verdict(deadline <= self.now, deadline, Clock.TIMEOUT) if comes_first else verdict

    @property
    def verdict(self) -> Verdict | None:
        return self.by_rule if self.not_enforced else self.if_enforced

    @property
    def is_skipped(self) -> bool:
        """Whether OpenClaw will let the reset of `verdict` pass."""
        return bool(self.exemption and not (self.verdict and self.verdict.clock == "timeout"))

    @property
    def is_over(self) -> bool:
        """OpenClaw resets only at the next message, so until then a lost conversation looks whole."""
        return bool(self.verdict and self.verdict.is_expired and not self.is_skipped)

    @property
    def next_reset(self) -> int | None:
        """None if none is to come, or if that cannot be known."""
        verdict = self.verdict
        is_coming = verdict and not (verdict.is_expired or self.is_skipped or self.is_timeout_unknown)
        return verdict.deadline if verdict and is_coming else None


class NoRule(Problem):
    """The rule in effect cannot be known."""

    def __init__(self, headline: Text, findings: list[Finding]) -> None:
        super().__init__(headline, *(line for finding in findings for line in finding_lines(finding)))
        self.findings = [finding.id for finding in findings]


async def forecast_of(context: Context, view: View, conversation: Conversation, now: int) -> Forecast:
    """Raises NoRule, as `forecast_by_rule` does."""
    forecast = forecast_by_rule(view, conversation, now)
    if not conversation.chat.is_group or conversation.is_shared:
        return forecast
    try:
        timeout = find_timeout(context.db, conversation.room)
    except sqlite3.Error as error:
        log.warning("A chat's own timeout cannot be read: %s", error)
        return replace(forecast, is_timeout_unknown=True)
    if timeout is None or timeout.minutes >= (forecast.policy.idle_limit or math.inf):
        return forecast
    return replace(forecast, timeout=timeout, not_enforced=await why_not_enforced(context))


async def forecast_here(call: Call) -> Forecast:
    return await forecast_of(call.context, call.view, call.conversation, call.now)


def forecast_by_rule(view: View, conversation: Conversation, now: int) -> Forecast:
    """Raises NoRule if the config is invalid, or if the answer depends on a release that is not known."""
    possible = view.possible_traits
    if conversation.entry and conversation.entry.started_at is not None:
        possible = tuple(traits for traits in possible if traits.split_clocks) or possible
    usable = [validated for validated in map(view.validated, possible) if validated.is_usable]
    if not usable:
        headline = t("OpenClaw rejects this config, so I cannot tell which rule applies.")
        raise NoRule(headline, view.validated().findings)
    *others, newest = (_forecast(view, validated, conversation, now) for validated in usable)
    if other := next((other for other in reversed(others) if _gist(other) != _gist(newest)), None):
        raise NoRule(t("The answer depends on your OpenClaw release."), [_release_unknown(other, newest)])
    return newest


def _forecast(view: View, validated: ValidatedConfig, conversation: Conversation, now: int) -> Forecast:
    policy, _ = validated.rule_for(conversation.chat.channel, conversation.type)
    entry = conversation.entry
    verdict = Clocks(validated.traits, policy, entry, view.zone).verdict(now) if entry else None
    exemption = _exemption(validated, conversation, entry) if entry else None
    if exemption in (Exemption.LOCKED, Exemption.CLI):
        verdict = Verdict(False, None, None)
    return Forecast(conversation, validated, policy, now, verdict, exemption)


def _gist(forecast: Forecast) -> object:
    policy = forecast.policy
    return policy.mode, policy.at_hour, policy.idle_limit, forecast.by_rule, forecast.exemption


def _exemption(validated: ValidatedConfig, conversation: Conversation, entry: Entry) -> Exemption | None:
    traits, chat = validated.traits, conversation.chat
    if traits.locked_sessions_exempt and entry.is_model_locked:
        return Exemption.LOCKED
    if traits.cli_sessions_exempt and entry.is_cli_session:
        has_rule = layers_for(traits, validated.session, chat.channel, conversation.type).in_effect
        return None if has_rule else Exemption.CLI
    kinds = channel_named(chat.channel).skip_labels(chat, conversation.type, conversation.key)
    return Exemption.SKIPPED if kinds & traits.skipped_in else None


def _release_unknown(older: Forecast, newer: Forecast) -> Finding:
    text = t("I could not find out which release this is.")
    if describe_rule(older.policy) != describe_rule(newer.policy):
        traits = t(
            "Older ones: {older}. Newer ones: {newer}.",
            older=describe_rule(older.policy),
            newer=describe_rule(newer.policy),
        )
        text = join(" ", [text, traits])
    fix = t("Run `openclaw --version`, and set `BOTCMDS_OPENCLAW_VERSION` to what it prints.")
    return Finding("release-unknown", text, fix)


def findings_of(view: View, forecast: Forecast) -> list[Finding]:
    conversation, validated = forecast.conversation, forecast.validated
    _, traps = validated.rule_for(conversation.chat.channel, conversation.type)
    found = [*validated.findings, *traps]
    if view.version and not OLDEST <= view.version <= NEWEST:
        is_newer = view.version > NEWEST
        text = t(
            "botcmds does not know OpenClaw {version}, so it applies the rules of {known}.",
            version=version_text(view.version),
            known=version_text(NEWEST if is_newer else OLDEST),
        )
        fix = t("Update botcmds.") if is_newer else t("Update OpenClaw.")
        found.append(Finding("newer-release" if is_newer else "older-release", text, fix))
    if forecast.exemption == Exemption.SKIPPED and forecast.by_rule and forecast.by_rule.clock:
        text = t("On this release a message in this kind of chat cancels its own due reset.")
        found.append(Finding("reset-skipped", text, t("Send `/new` to start afresh, or update OpenClaw.")))
    elif validated.traits.skip_race and forecast.by_rule and forecast.by_rule.is_expired:
        text = t("On this release a message sometimes cancels its own due reset.")
        found.append(Finding("reset-race", text, t("Send `/new` to start afresh, or update OpenClaw.")))
    if not validated.traits.session_hot_load and view.is_newer_than_gateway():
        text = t("The config changed after the gateway started, and this release may still use the old rule.")
        found.append(Finding("restart-pending", text, t("Run `openclaw gateway restart`.")))
    if forecast.not_enforced:
        text = t("This chat's own timeout is not being enforced: {cause}.", cause=forecast.not_enforced)
        found.append(Finding("timeout-not-enforced", text, t("Run `botcmds doctor`.")))
    if forecast.is_timeout_unknown:
        text = t("I cannot read botcmds' database, so I cannot tell whether this chat has a shorter timeout.")
        found.insert(0, Finding("database-unavailable", text, t("Check the disk, and run `botcmds doctor`.")))
    store = conversation.store.path
    if conversation.entry is None and not store.exists():
        text = t("OpenClaw has no session store for this agent yet.")
        found.append(
            Finding("store-missing", text, t("If you have talked to it before, check `OPENCLAW_STATE_DIR`."))
        )
    elif view.version and validated.traits.sqlite_store and store.suffix == ".json":
        text = t("This release has not yet imported the old `sessions.json`, which is what I read.")
        found.append(Finding("store-not-imported", text, t("Run `openclaw doctor --fix`.")))
    return found
