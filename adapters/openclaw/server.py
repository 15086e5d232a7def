"""The loopback HTTP server that the plugin calls."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiohttp import web

from botcmds.base.files import ChangedMeanwhile, remove_file, write_private
from botcmds.core.bridge import BridgeHost
from botcmds.core.context import Context
from botcmds.core.platforms import PlatformError
from botcmds.core.scheduler import every

from .calls import Calls, Payload
from .layout import endpoint_file, is_copied
from .sealing import NONCE_BYTES, BrokenSeal, Endpoint, Secret

MAX_REQUEST_BYTES = 1024 * 1024
KEEP_ALIVE_SECONDS = 7 * 24 * 3600
PUBLISH_EVERY_SECONDS = 1


async def listen(host: BridgeHost, ready: Callable[[], None]) -> None:
    context, secret = host.context, Secret()
    runner = web.AppRunner(
        _application(host, secret),
        access_log=None,
        keepalive_timeout=KEEP_ALIVE_SECONDS,
        shutdown_timeout=2,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", context.settings.bridge_port).start()
        await _stay_published(context, Endpoint(runner.addresses[0][1], secret), ready)
    except OSError as error:
        raise PlatformError(f"The bridge cannot listen: {error}") from None
    finally:
        await runner.cleanup()


async def _stay_published(context: Context, endpoint: Endpoint, ready: Callable[[], None]) -> None:
    """The plugin may be installed later. Until then nothing is written among OpenClaw's files."""
    path, content = endpoint_file(context.openclaw.locations), endpoint.dumps()

    async def publish_if_missing() -> None:
        nonlocal path
        if is_copied(locations := context.openclaw.locations) and not endpoint_file(locations).exists():
            write_private(path := endpoint_file(locations), content)

    try:
        if is_copied(context.openclaw.locations):
            write_private(path, content)
        ready()
        await every(PUBLISH_EVERY_SECONDS, publish_if_missing)
    finally:
        with suppress(OSError, ChangedMeanwhile):
            remove_file(path, expected=content)


def _application(host: BridgeHost, secret: Secret) -> web.Application:
    def route(path: str, respond: Callable[[Payload], Awaitable[Any]]) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            if (request.content_length or 0) > MAX_REQUEST_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
            sealed = await request.read()
            try:
                payload = secret.unseal(sealed, path.encode())
            except BrokenSeal:
                raise web.HTTPUnauthorized(text="This call is not sealed with the bridge's secret.") from None
            calls.note_gateway(payload)
            return web.Response(body=secret.seal(await respond(payload), sealed[:NONCE_BYTES]))

        return web.post(path, handle)

    calls = Calls(host)
    application = web.Application(client_max_size=MAX_REQUEST_BYTES)
    application.add_routes(route(path, respond) for path, respond in calls.by_path.items())
    return application
