"""`botcmds doctor`."""

import json
import sys
from typing import TYPE_CHECKING

import click

from botcmds.app import App
from botcmds.base.i18n import gettext_noop, t, translate
from botcmds.base.reply import Reply
from botcmds.cli.service_checks import service_checks
from botcmds.cli.terminal import language_option, printable, show, with_app
from botcmds.sessions.describe import describe_rule, name_source, name_type

if TYPE_CHECKING:
    from botcmds.cli.checks import Report

_MARKS = {"ok": "✅", "warning": "⚠️", "failed": "❌"}
_AREAS = (
    gettext_noop("config"),
    gettext_noop("release"),
    gettext_noop("timezone"),
    gettext_noop("store"),
    gettext_noop("workspace"),
    gettext_noop("memory"),
    gettext_noop("gateway"),
    gettext_noop("database"),
    gettext_noop("service"),
    gettext_noop("bridge"),
    gettext_noop("owner"),
    gettext_noop("chats"),
    gettext_noop("policy"),
)


@click.command()
@language_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--alive", is_flag=True, help="Only check `botcmds run` and its jobs. For health checks.")
def doctor(lang: str | None, as_json: bool, alive: bool) -> None:
    """Check the set-up. Exits 1 if anything failed; warnings alone exit 0."""

    async def check(app: App) -> bool:
        if alive:
            return await _is_healthy(app)
        from botcmds.cli.checks import examine

        report = await examine(app)
        click.echo(json.dumps(_as_data(report)) if as_json else printable("\n".join(_as_lines(report))))
        return report.ok

    def bad_settings(reply: Reply) -> None:
        checks = [{"area": "settings", "status": "failed", "text": str(reply), "fix": None}]
        click.echo(json.dumps({"ok": False, "checks": checks, "policy": []}))

    sys.exit(0 if with_app(check, lang, failed=bad_settings if as_json else None) else 1)


async def _is_healthy(app: App) -> bool:
    await app.context.openclaw.working_view()  # It tells which credentials to hide.
    failed = [check.text for check in service_checks(app) if not check.ok]
    show(Reply(failed), err=True)
    return not failed


def _as_lines(report: "Report") -> list[str]:
    lines = []
    for result in report.results:
        lines.append(f"{_MARKS[result.status]} {_area(result.area)}{result.text}")
        if result.fix:
            lines.append(f"{'':13}{t('Fix: {fix}', fix=result.fix)}")
    lines += [""] if report.policies else []
    for (channel, chat_type), policy in report.policies.items():
        rule = t("{value}, from {source}", value=describe_rule(policy), source=name_source(policy.mode_key))
        lines.append(str(t("{label}: {text}", label=f"{channel} {name_type(chat_type)}", text=rule)))
    return lines


def _area(area: str) -> str:
    """Ten columns, of which a Chinese character takes two. Any other area is a channel."""
    name = translate(area) if area in _AREAS else area
    return name.ljust(10 - sum(not character.isascii() for character in name))


def _as_data(report: "Report") -> dict[str, object]:
    checks = [
        {"area": r.area, "status": r.status, "text": str(r.text), "fix": str(r.fix) if r.fix else None}
        for r in report.results
    ]
    policy = [
        {"channel": channel, "type": chat_type.value, "mode": rule.mode, "at_hour": rule.at_hour}
        | {"idle_minutes": rule.idle_limit, "key": rule.mode_key}
        for (channel, chat_type), rule in report.policies.items()
    ]
    return {"ok": report.ok, "checks": checks, "policy": policy}
