"""What will happen to a conversation, and by which rule."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from botcmds.chat import ChatType
from botcmds.conversation import Conversation
from botcmds.database import Database
from botcmds.i18n import t
from botcmds.openclaw.config import section
from botcmds.openclaw.freshness import Clocks, Verdict
from botcmds.openclaw.keys import is_personal
from botcmds.openclaw.policy import Policy, layers_for
from botcmds.openclaw.releases import NEWEST, OLDEST, Rules, version_text
from botcmds.openclaw.store import Entry
from botcmds.openclaw.validation import Finding
from botcmds.openclaw.view import Checked, View
from botcmds.reply import Problem
from botcmds.text import Text, join
from botcmds.timeouts import Timeout, find_timeout
from botcmds.wording import describe_rule, finding_lines


@dataclass(frozen=True)
class Outlook:
    conversation: Conversation
    checked: Checked
    policy: Policy
    verdict: Verdict | None
    """By OpenClaw's own rule. None before the first message."""
    exemption: str | None
    """Why OpenClaw will let a due reset pass: `skipped`, `locked` or `cli`."""

    @property
    def rules(self) -> Rules:
        return self.checked.rules

    @property
    def is_over(self) -> bool:
        """OpenClaw resets only at the next message, so until then a lost conversation looks whole."""
        return bool(self.verdict and self.verdict.is_expired and not self.exemption)


class NoRule(Problem):
    """The rule in effect cannot be known."""

    def __init__(self, headline: Text, findings: list[Finding]) -> None:
        super().__init__(headline, *(line for finding in findings for line in finding_lines(finding)))
        self.findings = [finding.id for finding in findings]


def look(view: View, conversation: Conversation, now: int) -> Outlook:
    """Raises NoRule if the config is invalid, or if the answer depends on a release that is not known."""
    possible = view.possible_rules
    if conversation.entry and conversation.entry.started_at is not None:
        possible = tuple(rules for rules in possible if rules.split_clocks) or possible
    usable = [checked for checked in map(view.checked, possible) if checked.is_usable]
    if not usable:
        headline = t("OpenClaw rejects this config, so I cannot tell which rule applies.")
        raise NoRule(headline, view.checked().findings)
    *others, newest = (_outlook(view, checked, conversation, now) for checked in usable)
    if other := next((other for other in reversed(others) if _gist(other) != _gist(newest)), None):
        raise NoRule(t("The answer depends on your OpenClaw release."), [_release_unknown(other, newest)])
    return newest


def _outlook(view: View, checked: Checked, conversation: Conversation, now: int) -> Outlook:
    policy, _ = checked.rule_for(conversation.chat.channel, conversation.type)
    entry = conversation.entry
    verdict = Clocks(checked.rules, policy, entry, view.zone).verdict(now) if entry else None
    exemption = _exemption(checked, conversation, entry) if entry else None
    if exemption in ("locked", "cli"):
        verdict = Verdict(False, None, None)
    return Outlook(conversation, checked, policy, verdict, exemption)


def _gist(outlook: Outlook) -> object:
    policy = outlook.policy
    return policy.mode, policy.at_hour, policy.idle_limit, outlook.verdict, outlook.exemption


def _exemption(checked: Checked, conversation: Conversation, entry: Entry) -> str | None:
    rules, chat = checked.rules, conversation.chat
    if rules.locked_sessions_exempt and entry.raw.get("modelSelectionLocked") is True:
        return "locked"
    provider = str(entry.raw.get("providerOverride") or entry.raw.get("modelProvider"))
    is_cli = any(provider in section(entry.raw, name) for name in ("cliSessionBindings", "cliSessionIds"))
    if rules.cli_sessions_exempt and is_cli:
        has_rule = layers_for(rules, checked.session, chat.channel, conversation.type).in_effect
        return None if has_rule else "cli"
    kinds = {chat.channel}
    if chat.channel == "telegram" and chat.is_group and conversation.type is ChatType.THREAD:
        kinds.add("telegram-topic")
    elif chat.channel in ("telegram", "discord") and conversation.type is ChatType.DIRECT:
        kinds.add(f"{chat.channel}-dm" if is_personal(conversation.key) else "shared-dm")
    return "skipped" if kinds & rules.skipped_in else None


def _release_unknown(older: Outlook, newer: Outlook) -> Finding:
    text = t("I could not find out which release this is.")
    if describe_rule(older.policy) != describe_rule(newer.policy):
        rules = t(
            "Older ones: {older}. Newer ones: {newer}.",
            older=describe_rule(older.policy),
            newer=describe_rule(newer.policy),
        )
        text = join(" ", [text, rules])
    fix = t("Run `openclaw --version`, and set `BOTCMDS_OPENCLAW_VERSION` to what it prints.")
    return Finding("release-unknown", text, fix)


def findings_of(view: View, outlook: Outlook) -> list[Finding]:
    conversation, checked = outlook.conversation, outlook.checked
    _, traps = checked.rule_for(conversation.chat.channel, conversation.type)
    found = [*checked.findings, *traps]
    if view.version and not OLDEST <= view.version <= NEWEST:
        is_newer = view.version > NEWEST
        text = t(
            "botcmds does not know OpenClaw {version}, so it applies the rules of {known}.",
            version=version_text(view.version),
            known=version_text(NEWEST if is_newer else OLDEST),
        )
        fix = t("Update botcmds.") if is_newer else t("Update OpenClaw.")
        found.append(Finding("newer-release" if is_newer else "older-release", text, fix))
    if outlook.exemption == "skipped" and outlook.verdict and outlook.verdict.clock:
        text = t("On this release a message in this kind of chat cancels its own due reset.")
        found.append(Finding("reset-skipped", text, t("Send `/new` to start afresh, or update OpenClaw.")))
    elif checked.rules.skip_race and outlook.verdict and outlook.verdict.is_expired:
        text = t("On this release a message sometimes cancels its own due reset.")
        found.append(Finding("reset-race", text, t("Send `/new` to start afresh, or update OpenClaw.")))
    if not checked.rules.plugins_hot_load and view.is_newer_than_gateway():
        text = t("The config changed after the gateway started, and this release may still use the old rule.")
        found.append(Finding("restart-pending", text, t("Run `openclaw gateway restart`.")))
    store = conversation.store.path
    if conversation.entry is None and not store.exists():
        text = t("OpenClaw has no session store for this agent yet.")
        found.append(
            Finding("store-missing", text, t("If you have talked to it before, check `OPENCLAW_STATE_DIR`."))
        )
    elif view.version and checked.rules.sqlite_store and store.suffix == ".json":
        text = t("This release has not yet imported the old `sessions.json`, which is what I read.")
        found.append(Finding("store-not-imported", text, t("Run `openclaw doctor --fix`.")))
    return found


def own_timeout(db: Database, outlook: Outlook) -> Timeout | None:
    """The chat's own timeout, if it has one that is shorter than OpenClaw's."""
    conversation, limit = outlook.conversation, outlook.policy.idle_limit
    if conversation.chat.is_group and not conversation.is_shared:
        with suppress(sqlite3.Error):
            timeout = find_timeout(db, conversation.room)
            return timeout if timeout and (limit is None or timeout.minutes < limit) else None
    return None


def with_timeout(outlook: Outlook, timeout: Timeout, now: int) -> Verdict | None:
    """The verdict when the timeout is enforced too. Its clock is `timeout`."""
    entry, verdict = outlook.conversation.entry, outlook.verdict
    if entry is None or verdict is None or entry.is_blank:
        return verdict
    deadline = timeout.deadline(entry.last_message_at)
    comes_first = not verdict.is_expired if verdict.deadline is None else deadline < verdict.deadline
    return Verdict(deadline <= now, deadline, "timeout") if comes_first else verdict
