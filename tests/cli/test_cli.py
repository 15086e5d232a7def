"""The command line, as processes."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest

from botcmds.core.service_lock import is_alive
from tests.conversation.telegram import TelegramDriver
from tests.support.home import TOPIC_KEY, until

TOPIC = ("--type", "thread", "--chat", "-100123", "--thread", "42")


def test_say_prints_one_object_with_the_contracts_keys(home):
    home.configure(session={"reset": {"mode": "daily", "atHour": 5, "idleMinutes": 600}})
    home.talked(TOPIC_KEY, last="2027-01-04T23:00")
    done = home.cli("say", *TOPIC, "--at", "2027-01-05T01:00", "--json", "/session status")
    answer = json.loads(done.stdout)
    assert "resets in 4 h" in answer.pop("text")
    assert (done.returncode, answer) == (
        0,
        {
            "ok": True,
            "session_key": TOPIC_KEY,
            "type": "thread",
            "state": "active",
            "mode": "daily",
            "at_hour": 5,
        }
        | {"idle_minutes": 600, "resets_at": "2027-01-05T05:00:00+08:00", "expired_at": None}
        | {"reset_by": "daily", "last_reset": None, "findings": [], "memory": "missing"}
        | {
            "compacts_at_tokens": None,
            "messages_to_compaction": None,
            "next_loss": "reset-daily",
            "problems": [],
        },
    )


def test_say_routes_by_guild_and_role(home):
    binding = {"agentId": "ops", "match": {"channel": "discord", "guildId": "9", "roles": ["8"]}}
    home.configure(bindings=[binding])
    where = ("--channel", "discord", "--type", "group", "--chat", "5", "--guild", "9", "--member-role", "8")
    done = home.cli("say", *where, "--json", "session", "status")
    assert json.loads(done.stdout)["session_key"] == "agent:ops:discord:channel:5"


def test_say_takes_lark_for_feishu(home):
    done = home.cli("say", "--channel", "Lark", "--type", "group", "--chat", "oc_1", "--json", "/session")
    assert json.loads(done.stdout)["session_key"] == "agent:main:feishu:group:oc_1"


def test_doctor_says_in_chinese_that_the_gateway_is_down(home):
    checks = json.loads(home.cli("doctor", "--lang", "zh", "--json").stdout)["checks"]
    assert [check["text"] for check in checks if check["area"] == "gateway"] == ["连不上网关"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("--role", "member", "/session policy undo"), 1),
        (("/nonsense",), 1),
        (("--type", "group", "/session status"), 2),
        (("--channel", "telgram", "/session status"), 2),
        (("--at", "soon", "/session status"), 2),
    ],
)
def test_exit_statuses(home, arguments, status):
    done = home.cli("say", *arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)


def test_bad_settings_are_one_object_too(home):
    home.env["BOTCMDS_TIMEZONE"] = "Beijing"
    done = home.cli("say", "--json", "/session status")
    assert (done.returncode, "BOTCMDS_TIMEZONE" in json.loads(done.stdout)["text"]) == (1, True)


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "cp1252"}])
def test_chinese_goes_in_and_out_whatever_the_locale(home, locale):
    home.env |= locale
    assert "我喜欢茶" in home.cli("say", "/remember 我喜欢茶").stdout
    assert "我喜欢茶" in (home.workspace / "MEMORY.md").read_text(encoding="utf-8")
    assert "/remember" in home.cli("log").stdout


def test_chinese_survives_an_ascii_locale_without_pythons_utf8_mode(home, tmp_path):
    home.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    home.configure(agents={"defaults": {"workspace": str(tmp_path)}})
    assert home.cli("say", "/remember 我喜欢茶").returncode == 0
    assert "我喜欢茶" in (tmp_path / "MEMORY.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("workspace", ["~/.openclaw/workspace", "~/工作区"])
def test_a_chinese_path_works_in_an_ascii_locale(home, workspace):
    home.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    home.configure(agents={"defaults": {"workspace": workspace}})
    (folder := home.root / workspace[2:]).mkdir(exist_ok=True)
    assert home.cli("say", "/remember 我喜欢茶").returncode == 0
    assert "我喜欢茶" in (folder / "MEMORY.md").read_text(encoding="utf-8")


def test_status_imports_nothing_heavy(home):
    home.cli("say", "/session status")
    imported = home.cli(
        "say", "/session status", env=home.process_env() | {"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "botcmds.sessions.forecast" in names
    assert not names & {
        "telegram",
        "discord",
        "lark_oapi",
        "aiohttp",
        "cryptography",
    }


def test_the_demo_plays_and_touches_nothing_of_the_users(home):
    before = sorted(home.root.rglob("*"))
    done = home.cli("demo", input="/remember tea\n:dm\n:wait 8d\nhello\n:wait soon\n")
    assert (done.returncode, done.stderr) == (0, "")
    for shown in (
        "This topic resets in",
        "daily reset",
        "Most likely: a compaction",
        "The spare key is under the blue flowerpot.",
        "the summary leaves this out",
        "Pinned",
        "Expired",
        "new conversation",
        "not a length",
    ):
        assert shown in done.stdout
    assert sorted(home.root.rglob("*")) == before


def statuses(report):
    return {check["area"]: check["status"] for check in report["checks"]}


async def test_doctor_gives_each_problem_a_fix_and_the_policy_for_every_type(home):
    async with TelegramDriver() as driver:
        home.env |= driver.env | {"BOTCMDS_TELEGRAM_TOKEN": "5:revoked-secret"}
        session = {"resetByType": {"group": {"idleMinutes": 30}}}
        commands = {"ownerAllowFrom": ["telegram:111"]}
        home.configure(session=session, channels={"telegram": driver.assistant}, commands=commands)
        done = await asyncio.to_thread(home.cli, "doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert statuses(report) == {
        **dict.fromkeys(("config", "release", "timezone", "workspace", "database", "owner"), "ok"),
        **dict.fromkeys(("store", "bridge", "policy", "chats"), "warning"),
        **dict.fromkeys(("gateway", "service", "telegram"), "failed"),
    }
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")
    assert [(rule["type"], rule["mode"]) for rule in report["policy"]] == [
        ("direct", "none"),
        ("group", "daily"),
        ("thread", "none"),
    ]
    assert "revoked-secret" not in done.stdout + done.stderr


def test_doctor_says_where_a_config_is_broken(home):
    home.config_path.write_bytes("{\n  a：1\n}".encode())
    done = home.cli("doctor", "--lang", "zh")
    assert (done.returncode, "第 2 行，第 4 列" in done.stdout) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="there, terminating a process is not a signal")
async def test_run_is_single_imports_only_its_sdk_logs_no_secret_and_stops_cleanly(home):
    async with TelegramDriver() as driver:
        home.env |= driver.env | {"PYTHONPROFILEIMPORTTIME": "1"}
        home.configure(channels={"telegram": driver.assistant})
        driver.bot.fail("getMe", 400, f"Bad Request: /bot{driver.bot.token}/getMe")
        log = home.root / "run.log"
        with log.open("wb") as output:
            first = subprocess.Popen(
                [sys.executable, "-m", "botcmds", "run"], env=home.process_env(), stderr=output
            )
        try:
            await driver.connected()
            await until(lambda: is_alive(home.app.settings.home))
            second = await asyncio.to_thread(home.cli, "run")
            assert (second.returncode, "already running" in second.stderr) == (1, True)
            first.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(first.wait, 30) == 0
        finally:
            first.kill()
    logged = log.read_text(encoding="utf-8")
    assert "trying again" in logged
    assert "telegram.request" in logged
    assert not any(text in logged for text in (driver.bot.token, "Traceback", " discord.", "lark_oapi"))
    assert not is_alive(home.app.settings.home)
