"""Feishu and Lark, on lark-oapi."""

from botcmds.core.platforms import Listen, OpenOutbox, Platform
from botcmds.core.settings import Section


def _outbox() -> OpenOutbox:
    from .outbox import FeishuOutbox

    return FeishuOutbox


def _listener() -> Listen:
    from .listener import listen

    return listen


PLATFORM = Platform(
    _outbox,
    _listener,
    sharing_harm="Feishu would hand each message to only one of the two",
    section=Section(
        {"app_id": "app_id", "app_secret": "secret", "domain": "api_root", "proxy": "proxy"}, has_links=True
    ),
)
