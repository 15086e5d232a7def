"""The bridge's wire format: JSON under AES-256-GCM, keyed by the shared secret. See plugin/link.js."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

NONCE_BYTES = 12


class BrokenSeal(Exception):
    """Whoever made this did not have the secret."""


@dataclass(frozen=True)
class Secret:
    key: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    def seal(self, value: object, context: bytes) -> bytes:
        """`context` is a call's path, or for an answer its call's nonce: it can serve as no other."""
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + AESGCM(self.key).encrypt(nonce, json.dumps(value).encode(), context)

    def unseal(self, sealed: bytes, context: bytes) -> Any:
        try:
            # The library compares the tag in constant time.
            content = AESGCM(self.key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], context)
        except (InvalidTag, ValueError):
            raise BrokenSeal from None
        return json.loads(content)


@dataclass(frozen=True)
class Endpoint:
    port: int
    secret: Secret

    def dumps(self) -> bytes:
        return json.dumps({"port": self.port, "secret": self.secret.key.hex()}).encode()

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        fields = json.loads(stored)
        return cls(int(fields["port"]), Secret(bytes.fromhex(fields["secret"])))
