import json
import shutil

import json5
import pytest

from botcmds.adapters.openclaw.layout import plugin_folder
from botcmds.base.reply import Problem
from tests.support.home import view_of

ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}
CONFIGS = [
    "{}",
    "{\n  // 我的配置\n  session: { dmScope: 'per-peer', }, /* last */\n}\n",
    '\ufeff{\r\n\t"plugins": {},\r\n\t"session": {} // kept\r\n}',
    "{plugins: {allow: ['telegram' /* only */], entries: {telegram: {enabled: true}}}}",
    "{\n  plugins: {\n    allow: [\n      'a', // first\n      'botcmds',\n    ],\n  },\n}\n",
    "{plugins: {allow: [], entries: {botcmds: {hooks: {timeoutMs: 9000}}}}}",
]


def snapshot(home):
    return {path: path.is_file() and path.read_bytes() for path in home.state.rglob("*")}


def plugins(home):
    return view_of(home.context).data.get("plugins")


async def install(home):
    return str(await home.app.bridge.install(home.context))


async def uninstall(home):
    return str(await home.app.bridge.uninstall(home.context))


@pytest.mark.parametrize("config", CONFIGS)
async def test_install_is_idempotent_and_uninstall_brings_every_byte_back(home, config):
    home.config_path.write_bytes(config.encode())
    original = snapshot(home)
    assert not home.app.bridge.is_installed(await home.context.openclaw.view())
    assert "is installed" in (await install(home))
    assert home.app.bridge.is_installed(await home.context.openclaw.view())
    assert plugins(home)["entries"]["botcmds"]["hooks"]["allowConversationAccess"] is True
    written = home.config_path.read_text(encoding="utf-8")
    assert all(word in written for word in ("我的配置", "last", "kept", "only", "first") if word in config)
    installed = snapshot(home)
    assert "already" in (await install(home)) and snapshot(home) == installed
    assert "removed" in (await uninstall(home)) and snapshot(home) == original
    assert "not installed" in (await uninstall(home)) and snapshot(home) == original


async def test_an_included_plugins_file_is_the_one_edited(home):
    home.configure(plugins={"$include": "./plugins.json5"})
    included = home.state / "plugins.json5"
    included.write_text("// mine\n{allow: ['telegram']}\n", encoding="utf-8")
    original = snapshot(home)
    assert "added botcmds to plugins.allow" in (await install(home))
    assert json5.loads(included.read_bytes()) == {
        "allow": ["telegram", "botcmds"],
        "entries": {"botcmds": ENTRY},
    }
    assert home.config_path.read_bytes() == original[home.config_path]
    await uninstall(home)
    assert snapshot(home) == original


async def test_later_edits_are_kept(home):
    await install(home)
    config = json.loads(home.config_path.read_bytes())
    config["plugins"]["entries"]["other"] = {"enabled": True}
    config["plugins"]["allow"] = ["other", "botcmds"]
    home.configure(**config, session={"dmScope": "per-peer"})
    await uninstall(home)
    assert json.loads(home.config_path.read_bytes()) == {
        "plugins": {"entries": {"other": {"enabled": True}}, "allow": ["other"]},
        "session": {"dmScope": "per-peer"},
    }


async def test_uninstall_never_turns_an_allowlist_into_allow_all(home):
    await install(home)
    home.configure(plugins={"allow": ["botcmds"]})
    with pytest.raises(Problem, match="would allow every plugin"):
        await uninstall(home)
    assert home.app.bridge.is_installed(await home.context.openclaw.view())


async def test_uninstall_cleans_the_config_after_the_folder_was_deleted(home):
    await install(home)
    shutil.rmtree(plugin_folder(home.context.openclaw.locations))
    await uninstall(home)
    assert plugins(home) == {"entries": {}}


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ({"enabled": False}, "plugins.enabled"),
        ({"deny": ["botcmds"]}, "plugins.deny"),
        ({"entries": {"botcmds": {"enabled": False}}}, "plugins.entries.botcmds.enabled"),
        ({"entries": []}, "plugins.entries is not an object"),
    ],
)
async def test_a_refusal_names_the_key_and_writes_nothing(home, written, named):
    home.configure(plugins=written)
    original = snapshot(home)
    with pytest.raises(Problem, match=named):
        await install(home)
    assert snapshot(home) == original


async def test_a_read_only_config_leaves_no_plugin_behind(home):
    home.config_path.chmod(0o400)
    original = snapshot(home)
    with pytest.raises(Problem, match="read-only"):
        await install(home)
    assert snapshot(home) == original


async def test_a_withheld_permission_is_left_alone_and_explained(home):
    home.configure(plugins={"entries": {"botcmds": {"hooks": {"allowConversationAccess": False}}}})
    assert "Set plugins.entries.botcmds.hooks.allowConversationAccess to true" in (await install(home))
    assert plugins(home)["entries"]["botcmds"]["hooks"] == {"allowConversationAccess": False}


async def test_an_old_release_gets_no_key_that_it_rejects_until_it_is_upgraded(home):
    original = snapshot(home)
    home.release("2026.3.13")
    said = await install(home)
    assert "type /sess instead" in said and "openclaw gateway restart" in said
    assert plugins(home) == {"entries": {"botcmds": {"enabled": True}}}
    await home.restart()
    home.release("2026.9.6")
    assert any("install again" in str(check.fix) for check in await home.app.bridge.check(home.context))
    await install(home)
    assert plugins(home) == {"entries": {"botcmds": ENTRY}}
    await uninstall(home)
    assert snapshot(home) == original


async def test_an_outdated_copy_is_refreshed(home):
    await install(home)
    installed = snapshot(home)
    for name in ("index.js", "setup.json"):
        (plugin_folder(home.context.openclaw.locations) / name).write_bytes(b"{}")
    assert "another version" in str((await home.app.bridge.check(home.context))[0].text)
    assert "restart" in (await install(home)) and snapshot(home) == installed


async def test_a_path_is_written_only_where_openclaw_would_not_look(home):
    del home.env["OPENCLAW_STATE_DIR"]
    elsewhere = home.root / "elsewhere.json"
    elsewhere.write_bytes(b"{}")
    home.env["OPENCLAW_CONFIG_PATH"] = str(elsewhere)
    await install(home)
    assert plugins(home)["load"] == {"paths": [str(home.state / "extensions" / "botcmds")]}
    await uninstall(home)
    assert elsewhere.read_bytes() == b"{}"
