"""`botcmds setup`."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import click

from botcmds.app import App
from botcmds.base.i18n import current_language, language, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import code, join
from botcmds.cli.checks import gateway_check
from botcmds.cli.environment import ENVIRONMENT_FILE, needed_variables, save_environment
from botcmds.cli.owner_grant import owner_entries
from botcmds.cli.owner_questions import ask_owner, offer_to_openclaw, read_owner
from botcmds.cli.profiles import choose_openclaw
from botcmds.cli.run import LOG_FILE
from botcmds.cli.service_checks import service_checks
from botcmds.cli.services import service_for
from botcmds.cli.settings_file import save_answers
from botcmds.cli.terminal import chosen_language, file_errors_named, problems_shown, say_lines, show, with_app
from botcmds.core.platforms import Check
from botcmds.core.service_lock import is_running, started_at, troubles
from botcmds.openclaw.releases import version_text
from botcmds.openclaw.rpc.protocol import GatewayError, GatewayStarting
from botcmds.openclaw.view import View

_SERVICE_START_SECONDS = 30


@dataclass(frozen=True)
class _Choices:
    owners: tuple[str, ...]
    openclaw_owner: bool | None
    wants_service: bool
    wait: int
    may_ask: bool


@click.command()
@click.option("--profile", metavar="NAME", help="The OpenClaw profile, where there are several.")
@click.option("--owner", "owners", metavar="CHANNEL:ID", multiple=True, help="Adds an owner. Repeatable.")
@click.option("--lang", type=click.Choice(["en", "zh"]), help="The language, for now and for the chats.")
@click.option(
    "--openclaw-owner/--no-openclaw-owner",
    default=None,
    help="Whether to add the owners to OpenClaw's commands.ownerAllowFrom too.",
)
@click.option("--no-service", is_flag=True, help="Install no service: you will run `botcmds run` yourself.")
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.IntRange(0, 3600),
    default=90,
    show_default=True,
    help="How long the gateway may take to load the bridge.",
)
@click.option("--no-input", is_flag=True, help="Ask nothing, as when the input is not a terminal.")
def setup(
    profile: str | None,
    owners: tuple[str, ...],
    lang: str | None,
    openclaw_owner: bool | None,
    no_service: bool,
    wait: int,
    no_input: bool,
) -> None:
    """Set everything up, and start botcmds as a service. Safe to repeat. Exits 1 if a step is left."""
    may_ask = not no_input and sys.stdin.isatty()
    # The event loop's own handler would not let the first Ctrl-C interrupt a question.
    signal.signal(signal.SIGINT, lambda *details: signal.default_int_handler(*details))
    with problems_shown(lang, os.environ):
        lang = lang or chosen_language(os.environ) or _ask_language(may_ask=may_ask)
        with language(lang):
            os.environ.update(choose_openclaw(os.environ, profile, may_ask=may_ask))
    choices = _Choices(owners, openclaw_owner, not no_service, wait, may_ask)

    async def set_up(app: App) -> bool:
        with file_errors_named():
            return await _set_up(app, choices)

    sys.exit(0 if with_app(set_up, lang) else 1)


def _ask_language(*, may_ask: bool) -> str:
    if not may_ask:
        return current_language()
    options = click.Choice(["en", "zh"], case_sensitive=False)
    return str(click.prompt("Language / 语言", type=options, default=current_language()))


async def _set_up(app: App, choices: _Choices) -> bool:
    context, home = app.context, app.settings.home
    await context.openclaw.view()
    # The gateway goes first, as what the bridge needs in the config depends on its release.
    is_gateway_up = await _is_gateway_up(app)
    view = await context.openclaw.view()
    release = version_text(view.version) if view.version else "?"
    say_lines(t("Found OpenClaw {release}: `{path}`", release=release, path=view.locations.config))
    app.bridge.require_installable(view)

    named = [read_owner(each, view) for each in choices.owners]
    if choices.may_ask and not (named or app.settings.owners or owner_entries(view)):
        named = ask_owner(view)
    owners = list(dict.fromkeys([*app.settings.owners, *named]))
    # Someone whom OpenClaw names already must cease to be an owner when it no longer does.
    own = [each for each in owners if each not in named or each not in owner_entries(view)]
    save_answers(home, current_language(), own)
    save_environment(home, needed_variables(os.environ, view))
    await offer_to_openclaw(
        context, _grantable(owners, view), choices.openclaw_owner, may_ask=choices.may_ask
    )
    if everyone := dict.fromkeys([*owners, *owner_entries(view)]):
        say_lines(t("Owner: {who}", who=code(", ".join(everyone))))
    else:
        say_lines(t("There is no owner yet. To name one: `botcmds setup --owner CHANNEL:ID`"))

    say_lines(*await app.bridge.put_in_place(context))
    checks = [await _load_bridge(app, choices.wait if is_gateway_up else 0)]
    checks += await _start_service(app) if choices.wants_service else _without_service(app)
    return _conclude(checks)


def _grantable(owners: list[str], view: View) -> list[str]:
    """In OpenClaw's spelling. The settings may hold entries that it would not take."""
    entries = []
    for each in owners:
        with suppress(Problem):
            entries.append(read_owner(each, view))
    return list(dict.fromkeys(entries))


async def _is_gateway_up(app: App) -> bool:
    try:
        app.context.openclaw.report(await app.context.gateway.version(), None)
    except GatewayError as error:
        return isinstance(error, GatewayStarting)
    return True


async def _load_bridge(app: App, seconds: int) -> Check:
    if seconds:
        say_lines(t("Waiting for the gateway to load the bridge…"))
    if check := await app.bridge.activate(app.context, seconds):
        return check
    gateway = await gateway_check(app)
    return Check(False, gateway.text, gateway.fix or t("Wait a minute, then check again."))


def _without_service(app: App) -> list[Check]:
    if is_running(app.settings.home):
        return [Check(True, t("`botcmds run` is running"), t("Restart it, so that it takes up any change."))]
    return [Check(True, t("No service was installed."), t("Start `botcmds run`, and leave it running."))]


async def _start_service(app: App) -> list[Check]:
    home = app.settings.home
    service = service_for(home, os.environ)
    if not service.is_usable():
        text = t(
            "I can reach no service manager here (systemd, launchd or Task Scheduler), "
            "so botcmds will not start by itself."
        )
        fix = t("Start `botcmds run`, and leave it running: in tmux, say, or from whatever starts OpenClaw.")
        return [Check(is_running(home), text, fix)]
    if service.is_handmade():
        text = t("You have made a service `{name}` yourself, and I left it alone.", name=service.name)
        fix = t("Restart it. Or stop and delete it, then run `botcmds setup` again.")
        return [Check(is_running(home), text, fix)]
    earlier = started_at(home)
    service.install()
    deadline = time.monotonic() + _SERVICE_START_SECONDS
    while not (is_running(home) and started_at(home) != earlier):
        if time.monotonic() > deadline:
            return [_not_started(app)]
        await asyncio.sleep(0.2)
    text = t(
        "botcmds runs as the service `{name}`, with the variables in `{path}`.",
        name=service.name,
        path=home / ENVIRONMENT_FILE,
    )
    # It takes the lock before it listens, and the owner is about to be told to type.
    view = await app.context.openclaw.view()
    while not (
        (bridge := await app.bridge.reachable(view)).ok or troubles(home) or time.monotonic() > deadline
    ):
        await asyncio.sleep(0.2)
    failed = [check for check in (*service_checks(app), bridge) if check.fix]
    return [Check(True, text, join(" ", service.caveats()) or None), *failed]


def _not_started(app: App) -> Check:
    if is_running(app.settings.home):
        text = t("The service is installed, but another `botcmds run` is in its way.")
        return Check(False, text, t("Stop that one. The service then takes over by itself."))
    log = app.settings.home / LOG_FILE
    return Check(False, t("The service is installed, but has not started."), t("See `{path}`.", path=log))


def _conclude(checks: list[Check]) -> bool:
    for check in checks:
        mark = "❌" if not check.ok else "⚠️" if check.fix else "✅"
        say_lines(join(" ", [mark, check.text]), *([join("", ["   ", check.fix])] if check.fix else []))
    is_ready = all(check.ok and not check.fix for check in checks)
    if is_ready:
        show(Reply([t("Ready. Type `/sess status` to your assistant.")]))
    else:
        show(
            Reply(
                [t("After that, type `/sess status` to your assistant. `botcmds doctor` checks everything.")]
            )
        )
    return all(check.ok for check in checks)
