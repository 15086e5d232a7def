"""`botcmds setup` and `uninstall`, as processes. tests/gateway/test_setup.py adds the gateway."""

import json
import os
import socket
import subprocess
import sys
import tomllib

import pytest

from botcmds.base.reply import Problem
from botcmds.cli.owner_questions import read_owner
from botcmds.cli.services import service_for
from botcmds.core.service_lock import is_running
from tests.support.home import view_of
from tests.support.service_manager import service_manager, service_process, units

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere they would install a real service")

CONFIG = "{\n  // 我的\n  channels: { telegram: { allowFrom: ['111', '222'] } },\n}\n"


@pytest.fixture
def home(home):
    home.env["PATH"] = str(home.root / "manager")
    home.config_path.write_text(CONFIG, encoding="utf-8")
    return home


def setup(home, *arguments, **options):
    done = home.cli("setup", *arguments, **{"stdin": subprocess.DEVNULL, **options})
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def setup_at_a_terminal(home, typed):
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, typed.encode())
        return setup(home, "--no-service", stdin=terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)


def written(home, name):
    return tomllib.loads((home.root / "botcmds" / name).read_text(encoding="utf-8"))


def owner_list(home):
    return view_of(home.context).data.get("commands", {}).get("ownerAllowFrom")


def add_profile(home, name):
    (state := home.root / f".openclaw-{name}").mkdir()
    (state / "openclaw.json").write_bytes(b"{}")
    home.env.pop("OPENCLAW_STATE_DIR", None)
    return state


def test_it_starts_a_service_is_safe_to_repeat_and_is_undone(home):
    config = CONFIG.replace("allowFrom", "botToken: '${MY_BOT}', allowFrom")
    config = config.replace("// 我的", "models: { providers: { a: { apiKey: '${MODEL_KEY}' } } }, // 我的")
    home.config_path.write_text(config, encoding="utf-8")
    home.env |= {"MY_BOT": "5:se'c\"ret", "MODEL_KEY": "model-key", "UNRELATED": "111"}
    own, arguments = home.root / "botcmds", ("--owner", "111", "--openclaw-owner")
    with service_manager(home.root):
        said = setup(home, *arguments)
        assert "runs as the service" in said and "The gateway is not reachable" in said
        assert is_running(own) and (home.state / "extensions" / "botcmds").is_dir()
        assert (home.state / "extensions" / "botcmds.endpoint.json").exists()
        kept = written(home, "environment.toml")
        assert (kept["MY_BOT"], kept.keys() & {"MODEL_KEY", "UNRELATED"}) == (home.env["MY_BOT"], set())
        holders = [path for path in home.root.rglob("*") if path.is_file() and b"5:se" in path.read_bytes()]
        assert [(path.name, path.stat().st_mode & 0o077) for path in holders] == [("environment.toml", 0)]

        files = [home.config_path, own / "settings.toml", own / "environment.toml", *units(home.root)]
        before, first = [path.read_bytes() for path in files], service_process(home.root)
        del home.env["MY_BOT"]
        assert "runs as the service" in setup(home, *arguments)
        assert [path.read_bytes() for path in files] == before
        assert service_process(home.root) not in (None, first)
        assert (own / "botcmds.log").stat().st_mode & 0o077 == 0

        assert home.cli("uninstall").returncode == 0
        assert (units(home.root), is_running(own), (own / "environment.toml").exists()) == ([], False, False)
        assert home.config_path.read_text(encoding="utf-8") == config


def test_a_service_that_runs_but_cannot_listen_is_not_called_ready(home):
    with service_manager(home.root), socket.create_server(("127.0.0.1", 0)) as taken:
        home.env["BOTCMDS_BRIDGE_PORT"] = str(taken.getsockname()[1])
        said = setup(home, "--owner", "111")
    assert "The bridge cannot listen" in said and "❌ The bridge gets no answer" in said


def test_without_a_service_manager_it_says_how_to_run(home):
    done = home.cli("setup", stdin=subprocess.DEVNULL)
    assert (done.returncode, units(home.root)) == (1, [])
    assert "no service manager" in done.stdout and "Start botcmds run" in done.stdout


def test_a_handmade_unit_is_left_alone(home):
    unit = service_for(home.root / "botcmds", home.env).path
    unit.parent.mkdir(parents=True)
    unit.write_bytes(b"[Service]\nEnvironment=MINE=1\n")
    with service_manager(home.root):
        assert "left it alone" in setup(home)
        assert home.cli("uninstall").returncode == 0
    assert unit.read_bytes() == b"[Service]\nEnvironment=MINE=1\n"


def test_it_asks_in_chinese_and_again_after_a_bad_answer(home):
    said = setup_at_a_terminal(home, "zh\n@me\ntelegram：１１１\n是\n")
    for shown in ("谁是所有者", "telegram:111, telegram:222", "渠道:用户 ID", "重启和更新", "其他人就不能"):
        assert shown in said
    assert written(home, "settings.toml") == {"language": "zh", "owners": ["telegram:111"]}
    assert owner_list(home) == ["telegram:111"]
    menu = json.loads((home.state / "extensions" / "botcmds" / "setup.json").read_bytes())["commands"]
    assert not any(each["description"].isascii() for each in menu)


def test_enter_names_no_owner_and_grants_nothing(home):
    assert "no owner yet" in setup_at_a_terminal(home, "\n\n")
    assert "I left it as it is" in setup_at_a_terminal(home, "111\n\n")
    assert (written(home, "settings.toml")["owners"], owner_list(home)) == (["telegram:111"], None)


def test_owners_are_added_and_none_is_replaced(home):
    home.configure(channels={"telegram": {}}, commands={"ownerAllowFrom": ["telegram:999"]})
    settings = home.root / "botcmds" / "settings.toml"
    settings.parent.mkdir()
    settings.write_bytes(b'# Mine\r\n[telegram] # kept\r\nproxy = "http://127.0.0.1:1"\r\n')
    setup(home, "--no-service", "--owner", "111", "--owner", "999", "--openclaw-owner")
    assert owner_list(home) == ["telegram:999", "telegram:111"]
    assert written(home, "settings.toml")["owners"] == ["telegram:111"]
    assert b"# Mine\r\n" in settings.read_bytes() and b"[telegram] # kept\r\n" in settings.read_bytes()
    home.cli("uninstall")
    assert owner_list(home) == ["telegram:999"]


def test_the_owners_on_an_older_releases_allowlist_stay_owners(home):
    home.release("2026.7.1")
    assert "would end other owners' rights" in setup(
        home, "--no-service", "--owner", "333", "--openclaw-owner"
    )
    assert owner_list(home) is None


@pytest.mark.parametrize("typed", ["*", "telegram:*", "@me", "-100123", "telegram:", "telgram:1", "1, 2", ""])
def test_what_names_no_one_person_is_refused(home, typed):
    with pytest.raises(Problem):
        read_owner(typed, view_of(home.context))


def test_a_profile_is_remembered_and_never_swapped_by_accident(home):
    work = add_profile(home, "work")
    assert "default, work" in setup(home, "--profile", "wrok")
    assert str(work) in setup_at_a_terminal(home, "en\nwork\n\n")
    assert (work / "extensions" / "botcmds").is_dir() and not (home.state / "extensions").exists()
    assert str(work / "openclaw.json") in home.cli("doctor").stdout
    assert "set up for another OpenClaw" in setup(home, "--profile", "default")
    home.cli("uninstall")
    assert (work / "openclaw.json").read_bytes() == b"{}"


def test_the_only_profile_is_found_and_two_need_a_choice(home):
    home.config_path.unlink()
    first, second = add_profile(home, "a"), add_profile(home, "b")
    assert "--profile: a, b" in setup(home)
    (second / "openclaw.json").unlink()
    assert str(first) in setup(home, "--no-service")


def test_without_openclaw_nothing_is_set_up(home):
    home.config_path.unlink()
    assert "openclaw onboard" in setup(home)
    assert not list((home.root / "botcmds").glob("*.toml"))
