"""Where a gateway is, and how a call to it can fail."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class GatewayError(Exception):
    """A call to the gateway did not succeed."""


class GatewayDown(GatewayError):
    """The gateway is unreachable, dropped the connection or did not answer in time."""


class GatewayStarting(GatewayDown):
    """The gateway listens already, but is not ready for calls."""


class GatewayRefused(GatewayError):
    """The gateway answered with an error."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"The gateway refused: {message} ({code})")
        self.code = code
        self.message = message


@dataclass(frozen=True)
class Endpoint:
    """Where the gateway listens. With `certificate`, a wss gateway must present exactly that one."""

    url: str
    token: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    certificate: Path | None = None

    @property
    def credentials(self) -> dict[str, str]:
        given = {"token": self.token, "password": self.password}
        return {name: secret for name, secret in given.items() if secret}
