import json
import shutil

import json5
import pytest

from botcmds.adapters.openclaw.layout import plugin_folder
from botcmds.base.reply import Problem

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
    return home.app.openclaw.view().data.get("plugins")


def install(home):
    return str(home.app.bridge.install(home.app))


def uninstall(home):
    return str(home.app.bridge.uninstall(home.app))


@pytest.mark.parametrize("config", CONFIGS)
async def test_install_is_idempotent_and_uninstall_brings_every_byte_back(home, config):
    home.config_path.write_bytes(config.encode())
    original = snapshot(home)
    assert not home.app.bridge.is_installed(home.app)
    assert "is installed" in install(home)
    assert home.app.bridge.is_installed(home.app)
    assert plugins(home)["entries"]["botcmds"]["hooks"]["allowConversationAccess"] is True
    written = home.config_path.read_text(encoding="utf-8")
    assert all(word in written for word in ("我的配置", "last", "kept", "only", "first") if word in config)
    installed = snapshot(home)
    assert "already" in install(home) and snapshot(home) == installed
    assert "removed" in uninstall(home) and snapshot(home) == original
    assert "not installed" in uninstall(home) and snapshot(home) == original


async def test_an_included_plugins_file_is_the_one_edited(home):
    home.configure(plugins={"$include": "./plugins.json5"})
    included = home.state / "plugins.json5"
    included.write_text("// mine\n{allow: ['telegram']}\n", encoding="utf-8")
    original = snapshot(home)
    assert "added botcmds to plugins.allow" in install(home)
    assert json5.loads(included.read_bytes()) == {
        "allow": ["telegram", "botcmds"],
        "entries": {"botcmds": ENTRY},
    }
    assert home.config_path.read_bytes() == original[home.config_path]
    uninstall(home)
    assert snapshot(home) == original


async def test_later_edits_are_kept(home):
    install(home)
    config = json.loads(home.config_path.read_bytes())
    config["plugins"]["entries"]["other"] = {"enabled": True}
    config["plugins"]["allow"] = ["other", "botcmds"]
    home.configure(**config, session={"dmScope": "per-peer"})
    uninstall(home)
    assert json.loads(home.config_path.read_bytes()) == {
        "plugins": {"entries": {"other": {"enabled": True}}, "allow": ["other"]},
        "session": {"dmScope": "per-peer"},
    }


async def test_uninstall_never_turns_an_allowlist_into_allow_all(home):
    install(home)
    home.configure(plugins={"allow": ["botcmds"]})
    with pytest.raises(Problem, match="would allow every plugin"):
        uninstall(home)
    assert home.app.bridge.is_installed(home.app)


async def test_uninstall_cleans_the_config_after_the_folder_was_deleted(home):
    install(home)
    shutil.rmtree(plugin_folder(home.app.openclaw.locations))
    uninstall(home)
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
        install(home)
    assert snapshot(home) == original


async def test_a_read_only_config_leaves_no_plugin_behind(home):
    home.config_path.chmod(0o400)
    original = snapshot(home)
    with pytest.raises(Problem, match="read-only"):
        install(home)
    assert snapshot(home) == original


async def test_a_withheld_permission_is_left_alone_and_explained(home):
    home.configure(plugins={"entries": {"botcmds": {"hooks": {"allowConversationAccess": False}}}})
    assert "Set plugins.entries.botcmds.hooks.allowConversationAccess to true" in install(home)
    assert plugins(home)["entries"]["botcmds"]["hooks"] == {"allowConversationAccess": False}


async def test_an_old_release_gets_no_key_that_it_rejects_until_it_is_upgraded(home):
    original = snapshot(home)
    home.release("2026.3.13")
    said = install(home)
    assert "type /sess instead" in said and "openclaw gateway restart" in said
    assert plugins(home) == {"entries": {"botcmds": {"enabled": True}}}
    await home.restart()
    home.release("2026.9.6")
    assert any("install again" in str(check.fix) for check in await home.app.bridge.check(home.app))
    install(home)
    assert plugins(home) == {"entries": {"botcmds": ENTRY}}
    uninstall(home)
    assert snapshot(home) == original


async def test_an_outdated_copy_is_refreshed(home):
    install(home)
    installed = snapshot(home)
    for name in ("index.js", "setup.json"):
        (plugin_folder(home.app.openclaw.locations) / name).write_bytes(b"{}")
    assert "another version" in str((await home.app.bridge.check(home.app))[0].text)
    assert "restart" in install(home) and snapshot(home) == installed


async def test_a_path_is_written_only_where_openclaw_would_not_look(home):
    del home.env["OPENCLAW_STATE_DIR"]
    elsewhere = home.root / "elsewhere.json"
    elsewhere.write_bytes(b"{}")
    home.env["OPENCLAW_CONFIG_PATH"] = str(elsewhere)
    install(home)
    assert plugins(home)["load"] == {"paths": [str(home.state / "extensions" / "botcmds")]}
    uninstall(home)
    assert elsewhere.read_bytes() == b"{}"
