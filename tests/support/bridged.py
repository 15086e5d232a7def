"""A real gateway with the bridge installed, and botcmds running beside it.

GATEWAY = {"start": False, "config": {...}}  # the bridge is installed first, then the gateway starts

async def test_something(gateway):
    async with bridged(gateway) as app:  # or: async with bridged_process(gateway) as process:
        turn = await gateway.turn("/session status", topic(42))

`gateway.write_config` replaces the whole file: pass it `with_bridge(gateway, {...})`.
"""

import asyncio
import contextlib
import json
import subprocess
import sys

import psutil

from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.app import App
from botcmds.openclaw.locations import locate
from botcmds.openclaw.rpc.protocol import GatewayError
from tests.support.gateway import PATIENCE, end_with_children, merged
from tests.support.home import serving, until


def with_bridge(gateway, changes):
    return changes | {"plugins": merged(gateway.config["plugins"], changes.get("plugins", {}))}


async def install_bridge(gateway):
    """Install, start the gateway if need be, and wait until it has loaded the plugin."""
    app = App(gateway.env)
    try:
        is_new = not app.bridge.is_installed(await app.context.openclaw.view())
        await app.bridge.install(app.context)
    finally:
        await app.close()
    gateway.config = json.loads(gateway.config_path.read_bytes())
    calls_before = len(gateway.bot.calls)
    is_hot = is_new and gateway.process and gateway.release == "new"
    if gateway.process is None:
        await gateway.start()
    elif is_new and not is_hot:
        await gateway.restart()
    async with asyncio.timeout(PATIENCE):
        while not await _is_loaded(gateway):
            await asyncio.sleep(0.25)
    if is_hot and gateway.bot.calls:
        # Loading a plugin restarts the channels.
        await gateway.bot.called("setMyCommands", since=calls_before, timeout=PATIENCE)


@contextlib.asynccontextmanager
async def bridged(gateway, **env):
    """`botcmds run` in this process. Gives its App."""
    await install_bridge(gateway)
    app, endpoint = App(gateway.env | env), _unpublished(gateway)
    try:
        async with serving(app):
            await until(endpoint.exists)
            yield app
    finally:
        await app.close()


@contextlib.asynccontextmanager
async def bridged_process(gateway, **env):
    """`botcmds run` as a process, to `suspend()` or `kill()`. It logs to botcmds.out in the home."""
    await install_bridge(gateway)
    command, endpoint = [sys.executable, "-m", "botcmds", "run"], _unpublished(gateway)
    with (gateway.home / "botcmds.out").open("ab") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = psutil.Popen(command, env=gateway.env | env, cwd=gateway.home, **streams)
    try:
        await until(endpoint.exists)
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()
        await asyncio.to_thread(end_with_children, process)


def _unpublished(gateway):
    """The file that a starting botcmds writes once it listens."""
    path = endpoint_file(locate(gateway.env))
    path.unlink(missing_ok=True)
    return path


async def _is_loaded(gateway):
    try:
        return (await gateway.client.call("botcmds.guard", {}))["guarded"]
    except GatewayError:
        return False
