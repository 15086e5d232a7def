"""Who gets in and who is an owner, against OpenClaw's own functions on generated configs."""

import asyncio
import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from itertools import product
from pathlib import Path
from random import Random

import pytest

from botcmds.base.chat import Request
from botcmds.core import access
from botcmds.openclaw.channels.admission import admits
from botcmds.openclaw.channels.owners import may_give_commands
from tests.support.access_configs import PAIRED, ROOMS, Configs, person, visits
from tests.support.gateway import PATIENCE
from tests.support.home import view_of

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False}
ORACLE = Path(__file__).parents[1] / "support" / "oracle" / "main.mjs"
CONFIGS_A_CHANNEL = 100


def generate(release, seed=11):
    for channel in ROOMS:
        configs = Configs(Random(seed), channel, release)
        for _ in range(CONFIGS_A_CHANNEL):
            config, accounts = configs.make()
            yield config, list(visits(channel, accounts))


def describe(chat, sender):
    where = {"channel": chat.channel, "account": chat.account, "chat": chat.id, "is_group": chat.is_group}
    who = {"sender": sender.id, "aliases": sender.aliases, "roles": sender.role_ids}
    return {**where, "thread": chat.thread, "guild": chat.guild, **who}


async def ask_openclaw(gateway, cases):
    node, script = gateway.launcher
    installed = gateway.state_dir.glob("npm/**/node_modules/@openclaw/*/openclaw.plugin.json")
    plugins = {"entries": {name: {"enabled": True} for name in ROOMS}}
    job = {
        "release": gateway.release,
        "openclaw": str(Path(script).parent),
        "plugins": {manifest.parent.name: str(manifest.parent) for manifest in installed},
        "paired": [person(channel, PAIRED).id for channel in ROOMS],
        "cases": [
            {"config": config | {"plugins": plugins}, "visits": [describe(*visit) for visit in knocks]}
            for config, knocks in cases
        ],
    }
    question, answer = gateway.home / "job.json", gateway.home / "answers.json"
    question.write_text(json.dumps(job), encoding="utf-8")
    options = {"env": gateway.env, "cwd": gateway.home, "capture_output": True, "timeout": PATIENCE}
    done = await asyncio.to_thread(subprocess.run, [node, ORACLE, question, answer], **options)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return json.loads(answer.read_bytes())


def approve_pairings(state):
    (state / "credentials").mkdir()
    (state / "state").mkdir()
    rows = [(channel, name, person(channel, PAIRED).id) for channel in ROOMS for name in ("default", "work")]
    with closing(sqlite3.connect(state / "state" / "openclaw.sqlite")) as connection, connection:
        connection.execute("create table channel_pairing_allow_entries (channel_key, account_id, entry)")
        connection.executemany("insert into channel_pairing_allow_entries values (?, ?, ?)", rows)
    for channel, name, entry in rows:
        path = state / "credentials" / f"{channel}-{name}-allowFrom.json"
        path.write_text(json.dumps({"version": 1, "allowFrom": [entry]}), encoding="utf-8")


def compare(home, cases, answers):
    """Each question with our answer, OpenClaw's, and the case. A config that it rejects has none."""
    for (config, knocks), answer in zip(cases, answers, strict=True):
        home.configure(**config)
        view = view_of(home.context)
        assert view.data["channels"] == config["channels"]
        for (chat, sender), theirs in zip(knocks, answer["verdicts"], strict=False):
            ours = {
                "admitted": admits(view, chat, sender),
                "owner": access.is_owner(home.app.settings, view, Request("", chat, sender)),
                "commands": may_give_commands(view, chat.channel, sender.id),
            }
            for question, verdict in theirs.items():
                yield question, ours[question], verdict, (chat, sender, config)


@pytest.mark.releases("new", "old")
async def test_nobody_gains_a_right_that_openclaw_does_not_give(gateway, home):
    if gateway.release == "new":
        await gateway.install_plugin("discord")
        await gateway.install_plugin("feishu")
    else:
        approve_pairings(gateway.state_dir)
    home.release(gateway.version)
    approve_pairings(home.state)
    cases = list(generate(gateway.release))
    results = list(compare(home, cases, await ask_openclaw(gateway, cases)))
    assert [(question, case) for question, ours, theirs, case in results if ours and not theirs][:1] == []
    for channel, question in product(ROOMS, ("admitted", "owner", "commands")):
        tally = Counter(
            (ours, theirs)
            for asked, ours, theirs, (chat, _, config) in results
            # The old release makes everyone an owner for a wildcard, and botcmds nobody.
            if (chat.channel, asked) == (channel, question)
            and not (gateway.release == "old" and "*" in config["commands"].get("ownerAllowFrom", []))
        )
        assert min(tally[True, True], tally[False, False]) >= 50, (channel, question, tally)
        # The old release also takes some odd spellings and an open policy without `*`.
        assert tally[False, True] <= (0.05 * tally.total() if gateway.release == "old" else 0), (
            channel,
            question,
        )
