"""What `doctor` says of the service and the database, and in which language."""

import asyncio
import json
import os
import time

import pytest

from botcmds.cli.checks import gateway_check
from botcmds.cli.service_checks import service_checks
from botcmds.cli.system_language import system_language
from botcmds.core import service_lock
from botcmds.core.service_lock import sole_service, troubles
from botcmds.openclaw.rpc.protocol import GatewayRefused
from tests.conversation.telegram import TelegramDriver
from tests.support.home import serving, until


def check_of(home, area):
    checks = json.loads(home.cli("doctor", "--json").stdout)["checks"]
    return next(check for check in checks if check["area"] == area)


async def test_a_sound_service_is_alive(home):
    async with serving(home.app):
        assert (await asyncio.to_thread(home.cli, "doctor", "--alive")).returncode == 0
        assert home.context.scheduler.failures == {}


async def test_a_stopped_listener_fails_both_health_checks(home):
    async with TelegramDriver() as driver:
        home.env |= driver.env | {"BOTCMDS_TELEGRAM_TOKEN": "5:revoked-secret"}
        async with serving(home.app):
            await until(lambda: troubles(home.app.settings.home))
            alive = await asyncio.to_thread(home.cli, "doctor", "--alive")
            service = await asyncio.to_thread(check_of, home, "service")
    assert (alive.returncode, service["status"]) == (1, "failed")
    assert "telegram (default) has stopped" in service["text"] and service["text"] in alive.stderr


async def test_a_failing_job_is_a_warning_until_it_lasts_and_shows_no_secret(home, monkeypatch):
    async def fail():
        raise OSError("no way to /bot5:the-secret/getMe")

    monkeypatch.setattr(home.app, "prune", fail)
    async with serving(home.app):
        await until(lambda: troubles(home.app.settings.home))
        (check,) = service_checks(home.app)
        assert (check.ok, str(check.text)) == (True, "retention failed: no way to /bot[hidden]/getMe")
        monkeypatch.setattr(service_lock, "_RETRYING_GRACE_SECONDS", 0)
        assert not service_checks(home.app)[0].ok


def test_a_hung_service_is_told_from_a_running_one(home):
    with sole_service(home.app.settings.home):
        os.utime(home.app.settings.home / "heartbeat", (0, time.time() - 61))
        assert [(each.ok, str(each.text)) for each in service_checks(home.app)] == [
            (False, "botcmds run is hung")
        ]


@pytest.mark.parametrize("offset", [0, 8192], ids=["header", "pages"])
def test_the_advice_for_a_damaged_database_works(home, offset):
    assert check_of(home, "database")["status"] == "ok"
    path = home.context.db.path
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 20_000)
    assert f"move {path}" in check_of(home, "database")["fix"]
    path.rename(home.root / "damaged")
    assert check_of(home, "database")["status"] == "ok"


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C", "LANGUAGE": "zh"}, "en"),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_TW"}, "zh"),
        ({"LANG": "de_DE.UTF-8", "LANGUAGE": "de:zh_CN:en"}, "zh"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
    ],
)
def test_the_systems_language(env, expected):
    assert system_language(env) == expected


def test_the_shell_follows_the_system_until_a_language_is_chosen(home):
    home.env["LANG"] = "zh_CN.UTF-8"
    assert check_of(home, "gateway")["text"] == "连不上网关"
    assert "对话" in home.cli("say", "/session help").stdout
    (home.app.settings.home / "settings.toml").write_text('language = "en"', encoding="utf-8")
    assert check_of(home, "gateway")["text"] == "The gateway is not reachable"


@pytest.mark.parametrize(
    ("mode", "advice"), [("trusted-proxy", "Set gateway.auth.password"), ("token", "OPENCLAW_GATEWAY_TOKEN")]
)
async def test_the_advice_for_a_refusal_fits_the_gateways_mode(home, monkeypatch, mode, advice):
    async def refuse(timeout):
        raise GatewayRefused("AUTH_UNAUTHORIZED", "unauthorized")

    home.configure(gateway={"auth": {"mode": mode}})
    monkeypatch.setattr(home.context.gateway, "version", refuse)
    assert advice in str((await gateway_check(home.app)).fix)
