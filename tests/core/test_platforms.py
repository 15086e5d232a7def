"""A fourth platform, added by nothing but a distribution with an entry point."""

import subprocess
import sys
from importlib import import_module

import pytest

from botcmds.base.reply import Problem
from tests.support.home import OWNER, serving, until

ADAPTER = """
import asyncio

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.core.platforms import Platform
from botcmds.core.settings import Section

typed, sent, logins = asyncio.Queue(), [], []


class Outbox:
    def __init__(self, bot):
        pass

    def responder(self, chat, reply_to=None):
        return self

    async def send(self, reply):
        sent.append(reply)
        return str(len(sent))

    async def close(self):
        pass


async def listen(host, bot, ready):
    logins.append(bot)
    outbox = await host.outbox_of(bot)
    ready()
    while True:
        person, text = await typed.get()
        chat = Chat("pigeon", person, False, way=Way.COMPANION)
        await host.serve(Request(text, chat, Sender(person)), outbox.responder(chat))


SECTION = Section({"ring": "secret", "loft": "api_root"})
PLATFORM = Platform(lambda: Outbox, lambda: listen, "a pigeon flies to one loft only", SECTION)
"""


@pytest.fixture
def pigeon(tmp_path, monkeypatch, home):
    site = tmp_path / "site"
    info = site / "botcmds_pigeon-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: botcmds-pigeon\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[botcmds.platforms]\npigeon = botcmds_pigeon:PLATFORM\n")
    (site / "botcmds_pigeon.py").write_text(ADAPTER)
    monkeypatch.syspath_prepend(site)
    write_settings(home, f'owners = ["pigeon:{OWNER}"]\n[pigeon]\nring = "r1"\nloft = "north"')
    yield import_module("botcmds_pigeon")
    del sys.modules["botcmds_pigeon"]


def write_settings(home, text):
    (home.root / "botcmds").mkdir(exist_ok=True)
    (home.root / "botcmds" / "settings.toml").write_text(text)


async def answer_to(home, pigeon, person):
    async with serving(home.app):
        pigeon.typed.put_nowait((person, "/session status"))
        return (await until(lambda: pigeon.sent))[0]


async def test_it_takes_its_settings_listens_and_answers(home, pigeon):
    home.env["BOTCMDS_PIGEON_RING"] = "r2"
    home.configure(session={"dmScope": "per-channel-peer"})
    reply = await answer_to(home, pigeon, OWNER)
    assert [(bot.channel, bot.secret, bot.api_root) for bot in pigeon.logins] == [("pigeon", "r2", "north")]
    assert reply.ok
    assert f"agent:main:pigeon:direct:{OWNER}" in reply.data.values()


async def test_without_rules_for_its_allowlists_it_answers_only_owners(home, pigeon):
    reply = await answer_to(home, pigeon, "999")
    assert not reply.ok
    assert "not allowed to use this assistant" in str(reply)


async def test_it_does_not_listen_with_the_assistants_credentials(home, pigeon, caplog):
    home.configure(channels={"pigeon": {"legRing": "r1"}})
    async with serving(home.app):
        await until(lambda: "a pigeon flies to one loft only" in caplog.text)
    assert pigeon.logins == []


async def test_a_mistake_in_its_section_is_named(home, pigeon):
    write_settings(home, '[pigeon]\nring = "r1"\nlofts = "north"')
    with pytest.raises(Problem, match="Did you mean loft"):
        await home.say("/session status")


async def test_its_section_is_unknown_until_it_is_installed(home):
    write_settings(home, '[pigeon]\nring = "r1"')
    with pytest.raises(Problem, match="unknown setting, pigeon"):
        await home.say("/session status")


async def test_loading_the_settings_imports_no_sdk(home):
    write_settings(
        home, '[telegram]\ntoken = "1:a"\n[discord]\ntoken = "b"\n[feishu]\napp_id = "c"\napp_secret = "d"'
    )
    script = (
        "import os, sys; from botcmds.app import App; settings = App(os.environ).settings;"
        "print(len(settings.companions), *{'telegram', 'discord', 'lark_oapi', 'aiohttp'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], env=home.process_env(), capture_output=True, text=True
    )
    assert done.stdout.split() == ["3"], done.stderr
