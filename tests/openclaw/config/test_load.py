"""Configs as people write them."""

import json

import pytest

from botcmds.base.chat import Role
from botcmds.openclaw.config.load import MAX_CONFIG_BYTES
from botcmds.openclaw.config.secrets import gateway_endpoint
from botcmds.openclaw.locations import locate
from tests.support.home import GROUP, NEW, OLD

COMMENTED = """// 会话设置 ✨
{
  /* where */ models: { url: 'http://127.0.0.1/v1' }, // not a comment: "//"
  session: { reset: { mode: "daily", mode: 'idle', idleMinutes: 0x78, }, },
}
"""


async def rule(home):
    reply = await home.say("/session status")
    assert reply.ok, str(reply)
    return reply.data["mode"], reply.data["idle_minutes"]


@pytest.mark.parametrize(
    "content",
    [
        COMMENTED.encode(),
        COMMENTED.encode("utf-8-sig"),
        COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
        COMMENTED.encode("gb18030"),
        b'{"session": {"reset": {"mode": "idle", "idleMinutes": 120.0}}}',
    ],
)
async def test_json5_as_editors_save_it(home, content):
    home.config_path.write_bytes(content)
    assert await rule(home) == ("idle", 120)


async def test_includes_merge_deeply_and_their_edits_are_picked_up(home):
    (home.state / "parts").mkdir()
    (home.state / "parts" / "a.json5").write_bytes(b"{reset: {mode: 'daily', idleMinutes: 5}}")
    (home.state / "parts" / "b.json5").write_bytes(b"{$include: './c.json5'}")
    (home.state / "parts" / "c.json5").write_bytes(b"{reset: {idleMinutes: 7}}")
    home.configure(session={"$include": ["parts/a.json5", "parts/b.json5"], "reset": {"mode": "idle"}})
    assert await rule(home) == ("idle", 7)
    (home.state / "parts" / "c.json5").write_bytes(b"{reset: {idleMinutes: 8}}")
    assert await rule(home) == ("idle", 8)


async def test_variables_come_from_the_process_then_dotenv_then_the_config(home):
    session = {"reset": {"mode": "${MODE}", "idleMinutes": 5}}
    home.configure(session=session)
    assert (await home.say("/session status")).data["findings"] == ["unset-variable"]
    home.configure(session=session, env={"vars": {"MODE": "daily"}})
    assert await rule(home) == ("daily", 5)
    (home.state / ".env").write_bytes("\ufeffMODE='idle'\r\n".encode())
    assert await rule(home) == ("idle", 5)
    await home.restart()
    home.env["MODE"] = "none"
    assert await rule(home) == ("none", None)


@pytest.mark.parametrize(
    ("session", "finding", "repair"),
    [
        (
            {"resetByType": {"dm": {"mode": "idle", "idleMinutes": 90}}},
            "legacy-dm-key",
            "renames it to direct",
        ),
        ({"idleMinutes": 90}, "legacy-idle-minutes", '{"mode": "idle", "idleMinutes": 90}'),
    ],
)
async def test_old_keys_are_valid_then_repaired_or_fatal(home, session, finding, repair):
    home.release(OLD)
    home.configure(session=session)
    assert await rule(home) == ("idle", 90)
    assert finding not in (await home.say("/session policy")).data["findings"]
    await home.restart()
    home.release(NEW)
    assert await rule(home) == ("idle", 90)
    assert repair in str(await home.say("/session policy"))
    (home.state / "session.json").write_text(json.dumps(session), encoding="utf-8")
    home.configure(session={"$include": "session.json"})
    reply = await home.say("/session status")
    assert (reply.ok, reply.data["findings"]) == (False, [finding])
    assert "refuse to start" in str(reply)


@pytest.mark.parametrize(
    ("block", "key", "advice"),
    [
        ({"mode": "idle", "idleMinutes": 0}, "idleMinutes", 'mode: "none"'),
        ({"mode": "never"}, "mode", "daily, idle, none"),
        ({"mode": "off"}, "mode", 'mode: "none"'),
        ({"mode": "Idle"}, "mode", "daily, idle, none"),
        ({"mode": ["idle"]}, "mode", "daily, idle, none"),
        ({"mode": "idle", "idleMinutes": "120"}, "idleMinutes", "idleMinutes: 120"),
        ({"mode": "idle", "idleMinutes": 1.5}, "idleMinutes", "whole minutes"),
        ({"atHour": 24}, "atHour", "0 to 23"),
        ({"atHour": True}, "atHour", "0 to 23"),
    ],
)
async def test_an_invalid_value_gives_its_key_and_no_countdown(home, block, key, advice):
    home.configure(session={"reset": block})
    reply = await home.say("/session status")
    assert (reply.ok, reply.data) == (False, {"findings": ["invalid-value"]})
    assert f"session.reset.{key}" in str(reply)
    assert advice in str(reply)


@pytest.mark.parametrize(
    ("config", "key", "advice"),
    [
        ({"sessions": {"reset": {}}}, "sessions", "Rename it to session"),
        (
            {"agents": {"entries": {"main": {"reset": {}}}}},
            "agents.entries.main.reset",
            "Rules go in session.reset",
        ),
        (
            {"channels": {"telegram": {"groups": {"-77": {"reset": {}}}}}},
            "groups.<id>.reset",
            "policy idle 30m",
        ),
        ({"session": {"reset": {"mode": "daily", "timezone": "UTC"}}}, "session.reset.timezone", "set TZ"),
        ({"session": {"resetAt": "04:00"}}, "session.resetAt", "reset"),
        ({"session": {"mode": "idle"}}, "session.mode", "Move it into session.reset"),
        (
            {"messages": {"queue": {"byChannel": {"feishu": "steer"}}}},
            "byChannel.feishu",
            "messages.queue.mode",
        ),
    ],
)
async def test_a_key_that_is_no_rule_is_named_with_its_place(home, config, key, advice):
    home.configure(**config)
    text = str(await home.say("/session policy"))
    assert key in text
    assert advice in text.partition("Fix: ")[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{\n  session： {}\n}", "Line 2, column 10: ： is a full-width mark"),
        ("{\r\n  a: 1，\r\n  b: 2\r\n}", "Line 2, column 7: ，"),
        ("{\n  a: “x”\n}", "Line 2, column 6: “"),
        ("{\n  # note\n}", "Line 2, column 3: comments start with //"),
        ('{\n  "session": {"res', "ends too early"),
        ("", "empty"),
        ("[]", "one object"),
        ("[" * 100_000, "nested too deeply"),
        *(('{"a":' * depth + "1" + "}" * depth, "nested too deeply") for depth in (101, 400, 900)),
        ("{a:" + "[" * 900 + "]" * 900 + "}", "nested too deeply"),
        ("{$include: 'openclaw.json'}", "circle"),
        ("{$include: 'gone.json'}", "does not exist"),
        (" " * MAX_CONFIG_BYTES + "{}", "larger than 2 MB"),
    ],
    ids=lambda value: value[:20],
)
async def test_a_broken_config_says_where_and_names_the_file_only_to_the_owner(home, text, cause):
    home.config_path.write_bytes(text.encode())
    reply = await home.say("/session status")
    assert not reply.ok
    assert cause in str(reply)
    assert str(home.state) in str(reply)
    assert ".openclaw" not in str(await home.say("/session status", GROUP))
    assert ".openclaw" not in str(await home.say("/session status", role=Role.MEMBER))


async def test_utf16_is_named(home):
    home.config_path.write_bytes(COMMENTED.encode("utf-16"))
    assert "not UTF-8" in str(await home.say("/session status"))


@pytest.mark.parametrize(("depth", "is_ok"), [(10, True), (11, False)])
async def test_include_depth_is_limited_as_in_openclaw(home, depth, is_ok):
    home.configure(**{"$include": "1.json"})
    for level in range(1, depth + 1):
        inner = {"$include": f"{level + 1}.json"} if level < depth else {}
        (home.state / f"{level}.json").write_text(json.dumps(inner), encoding="utf-8")
    assert (await home.say("/session status")).ok == is_ok


async def test_an_include_outside_the_folder_needs_an_include_root(home):
    (home.root / "session.json").write_bytes(b"{}")
    home.configure(session={"$include": "../session.json"})
    assert (await home.say("/session status")).data["findings"] == ["include-outside"]
    await home.restart()
    home.env["OPENCLAW_INCLUDE_ROOTS"] = str(home.root)
    assert (await home.say("/session status")).ok


async def test_a_missing_openclaw_is_named(home):
    home.env["OPENCLAW_STATE_DIR"] = str(home.root / "elsewhere")
    assert (await home.say("/session status")).data["findings"] == ["openclaw-missing"]


def test_locations_follow_openclaws_order(tmp_path):
    env = {"HOME": str(tmp_path)}
    assert locate(env).config == tmp_path / ".openclaw" / "openclaw.json"
    (tmp_path / ".clawdbot").mkdir()
    (tmp_path / ".clawdbot" / "clawdbot.json").touch()
    assert locate(env).config == tmp_path / ".clawdbot" / "clawdbot.json"
    moved = locate(env | {"OPENCLAW_CONFIG_PATH": "~/x.json"})
    assert (moved.config, moved.state) == (tmp_path / "x.json", tmp_path / ".clawdbot")
    assert locate(env | {"OPENCLAW_HOME": "~/h"}).state == tmp_path / "h" / ".openclaw"


async def test_the_gateways_spare_env_file_is_read_after_the_states(home):
    spare = home.root / ".config" / "openclaw" / "gateway.env"
    spare.parent.mkdir(parents=True)
    spare.write_bytes(b"OPENCLAW_GATEWAY_TOKEN=spare\nOPENCLAW_GATEWAY_PORT=1\n")
    (home.state / ".env").write_bytes(b"OPENCLAW_GATEWAY_PORT=127.0.0.1:2\n")
    endpoint = gateway_endpoint((await home.context.openclaw.view()), "")
    assert (endpoint.url, endpoint.token) == ("ws://127.0.0.1:2", "spare")


async def test_agents_that_shared_a_custom_store_have_a_database_each(home):
    home.configure(session={"store": "~/all.json"})
    home.talked(last="2027-01-05T10:00").rename(home.root / "all.sqlite")
    home.talked("agent:work:main", last="2027-01-05T10:00").rename(home.root / "all.work.sqlite")
    view = await home.context.openclaw.view()
    assert view.store("main").get("agent:main:main")
    assert view.store("work").get("agent:work:main")
