"""The first day: a wheel, `botcmds setup` beside a gateway that is running, and a first answer."""

import asyncio
import json
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from botcmds.openclaw.rpc.protocol import GatewayError
from tests.support.gateway import PATIENCE, NotInstalled, RealGateway
from tests.support.home import until
from tests.support.service_manager import restart, service_manager, service_process, units
from tests.support.telegram import USER

pytestmark = [pytest.mark.gateway, pytest.mark.timeout(3 * PATIENCE)]

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "a16fd03"
OWNER = f"telegram:{USER.id}"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def build(source):
    pip("wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in ("botcmds", "adapters", "locales"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return build(source)


@pytest.fixture(scope="module")
def first_wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("first")
    subprocess.run(["git", "archive", "-o", source / "all.tar", FIRST_RELEASE], cwd=ROOT, check=True)
    subprocess.run(["tar", "xf", "all.tar"], cwd=source, check=True)
    return build(source)


class Shell:
    """A user's shell, with no variable of botcmds' or OpenClaw's."""

    def __init__(self, gateway, manager):
        self.gateway, self.tools = gateway, gateway.home / "my tools"
        self.env = {"HOME": str(gateway.home), "PATH": str(manager)}
        self.endpoint = gateway.state_dir / "extensions" / "botcmds.endpoint.json"
        venv.create(self.tools, symlinks=True)
        # The libraries are borrowed, which saves a minute. botcmds itself comes only from the wheel.
        (self.packages,) = self.tools.glob("lib/*/site-packages")
        (self.packages / "libraries.pth").write_text(site.getsitepackages()[0], encoding="utf-8")

    async def install(self, wheel):
        python = self.tools / "bin" / "python"
        await asyncio.to_thread(pip, "--python", python, "install", "--no-deps", "--force-reinstall", wheel)
        assert (self.packages / "botcmds" / "__init__.py").is_file()

    async def botcmds(self, *arguments, status=0):
        command = [self.tools / "bin" / "botcmds", *arguments]
        options = {
            "env": self.env,
            "cwd": self.gateway.home,
            "stdin": subprocess.DEVNULL,
            "encoding": "utf-8",
        }
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    async def restart_service(self):
        self.endpoint.unlink(missing_ok=True)
        await asyncio.to_thread(restart, self.gateway.home)
        await until(self.endpoint.exists)

    async def ask(self, text):
        turn = await self.gateway.turn(text)
        assert turn.request is None
        return turn.reply.text


@pytest.fixture
async def shell(request):
    try:
        real = RealGateway(getattr(request, "param", "new"), config={"commands": None})
    except NotInstalled as reason:
        pytest.skip(str(reason))
    async with real as gateway:
        with service_manager(gateway.home) as manager:
            yield Shell(gateway, manager)


async def test_setup_gives_a_first_answer_and_another_after_both_restart(shell, wheel):
    gateway = shell.gateway
    await shell.install(wheel)
    said = await shell.botcmds("setup", "--owner", OWNER, "--openclaw-owner", "--wait", str(PATIENCE))
    assert "Found OpenClaw 2026.9.6" in said and "Ready. Type /sess status" in said
    assert "Pinned" in await shell.ask("/remember The key is under the blue pot")
    assert "conversation" in await shell.ask("/sess status")

    await gateway.restart()
    await shell.restart_service()
    assert "blue pot" in await shell.ask("/remember list")
    assert "blue pot" in json.dumps((await gateway.turn("Where is the key?")).request.body["messages"][0])
    await shell.botcmds("doctor")

    await shell.botcmds("uninstall")
    config = json.loads(gateway.config_path.read_bytes())
    assert (config.get("commands"), config.get("plugins", {}).get("entries", {}).get("botcmds")) == (
        None,
        None,
    )
    assert (units(gateway.home), service_process(gateway.home)) == ([], None)


async def loaded_revision(gateway):
    try:
        return (await gateway.client.call("botcmds.guard", {}))["revision"]
    except GatewayError:
        return None


async def leave_first_release(shell, first_wheel):
    """Its plugin is loaded in the gateway, and its home holds settings and a pin."""
    home = shell.gateway.home / ".local" / "share" / "botcmds"
    home.mkdir(parents=True)
    (home / "settings.toml").write_text(f'# Mine\nowners = ["{OWNER}"]\n', encoding="utf-8")
    await shell.install(first_wheel)
    await shell.botcmds("install")
    await shell.botcmds("say", "/remember The key is under the blue pot")
    await shell.gateway.restart()
    return (await shell.gateway.client.call("botcmds.guard", {}))["revision"]


@pytest.mark.long
async def test_setup_takes_over_what_the_first_release_left(shell, wheel, first_wheel):
    gateway = shell.gateway
    earlier = await leave_first_release(shell, first_wheel)
    await shell.install(wheel)
    said = await shell.botcmds("setup", "--wait", str(PATIENCE))
    assert "The bridge is updated" in said and "Ready." in said
    assert await loaded_revision(gateway) not in (None, earlier)
    assert "blue pot" in await shell.ask("/remember list")

    await gateway.restart()
    await shell.restart_service()
    assert "blue pot" in await shell.ask("/remember list")

    # An upgrade whose plugin differs: the service steps down, and the next one loads that plugin.
    plugin = shell.packages / "botcmds" / "adapters" / "openclaw" / "plugin" / "commands.js"
    plugin.write_bytes(plugin.read_bytes().replace(b"botcmds is not running", b"botcmds is away"))
    with next(shell.packages.glob("botcmds-*/RECORD")).open("a", encoding="utf-8") as record:
        record.write("botcmds/new.py,,\n")
    earlier = await loaded_revision(gateway)
    await until(lambda: not service_process(gateway.home))
    assert "run botcmds setup" in await shell.ask("/sess status")
    await shell.restart_service()
    async with asyncio.timeout(PATIENCE):
        while await loaded_revision(gateway) in (None, earlier):
            await asyncio.sleep(0.5)
    assert "blue pot" in await shell.ask("/remember list")


@pytest.mark.long
@pytest.mark.parametrize("shell", ["old"], indirect=True)
async def test_an_old_release_is_left_with_one_step(shell, wheel, first_wheel):
    await leave_first_release(shell, first_wheel)
    await shell.install(wheel)
    assert "openclaw gateway restart" in await shell.botcmds("setup", status=1)
    await shell.gateway.restart()
    assert "Ready." in await shell.botcmds("setup")
