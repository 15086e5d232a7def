"""The parts of lark-oapi that the adapter uses. Import this off the event loop.

The SDK's packages import every product's API: 11,000 modules, 150 MB and seconds in which other
platforms would wait. So the modules named here are loaded without running those packages' `__init__`.
"""

import asyncio
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec
from types import ModuleType

_APIS = ("application.v6", "contact.v3", "im.v1")
_DISPATCHER = "lark_oapi.event.dispatcher_handler"


def _catalogue_packages() -> Iterator[str]:
    yield from ("lark_oapi", "lark_oapi.api")
    for api in _APIS:
        yield from (f"lark_oapi.api.{name}" for name in (api.partition(".")[0], api, f"{api}.model"))


@contextmanager
def _without_catalogues() -> Iterator[None]:
    """The stand-ins are removed afterwards, so that `import lark_oapi` still gives the whole SDK."""
    stand_ins = []
    try:
        for name in _catalogue_packages():
            if name not in sys.modules and (spec := find_spec(name)):
                sys.modules[name] = module_from_spec(spec)
                stand_ins.append(name)
        if _DISPATCHER not in sys.modules:
            # It imports every event model, and the socket client needs it only for an annotation.
            sys.modules[_DISPATCHER] = ModuleType(_DISPATCHER)
            vars(sys.modules[_DISPATCHER])["EventDispatcherHandler"] = object
            stand_ins.append(_DISPATCHER)
        yield
    finally:
        for name in stand_ins:
            del sys.modules[name]


# The socket module takes the thread's event loop when imported. The adapter never runs that loop.
with asyncio.Runner() as _runner, _without_catalogues(), warnings.catch_warnings(action="ignore"):
    _runner.get_loop()
    from lark_oapi.api.application.v6.model.list_scope_request import ListScopeRequest
    from lark_oapi.api.contact.v3.model.get_user_request import GetUserRequest
    from lark_oapi.api.im.v1.model.create_file_request import CreateFileRequest
    from lark_oapi.api.im.v1.model.create_message_request import CreateMessageRequest
    from lark_oapi.api.im.v1.model.get_chat_request import GetChatRequest
    from lark_oapi.api.im.v1.model.get_message_request import GetMessageRequest
    from lark_oapi.api.im.v1.model.message import Message
    from lark_oapi.api.im.v1.model.p2_im_message_receive_v1 import P2ImMessageReceiveV1
    from lark_oapi.api.im.v1.model.patch_message_request import PatchMessageRequest
    from lark_oapi.api.im.v1.model.reply_message_request import ReplyMessageRequest
    from lark_oapi.core.const import FEISHU_DOMAIN, LARK_DOMAIN
    from lark_oapi.core.enum import HttpMethod
    from lark_oapi.core.http.transport import _build_url as build_url
    from lark_oapi.core.model import BaseRequest
    from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTrigger
    from lark_oapi.ws import const as socket_constants
    from lark_oapi.ws.client import Client as SocketClient
    from lark_oapi.ws.model import Endpoint

# It writes to standard output, and logs whole events and addresses that hold a ticket.
logging.getLogger("Lark").disabled = True

__all__ = [
    "FEISHU_DOMAIN",
    "LARK_DOMAIN",
    "BaseRequest",
    "CreateFileRequest",
    "CreateMessageRequest",
    "Endpoint",
    "GetChatRequest",
    "GetMessageRequest",
    "GetUserRequest",
    "HttpMethod",
    "ListScopeRequest",
    "Message",
    "P2CardActionTrigger",
    "P2ImMessageReceiveV1",
    "PatchMessageRequest",
    "ReplyMessageRequest",
    "SocketClient",
    "build_url",
    "socket_constants",
]
