"""The Ed25519 key by which the gateway recognises botcmds. Old releases grant no scopes without one."""

import base64
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from filelock import FileLock


def load_key(path: Path) -> Ed25519PrivateKey:
    """Read the key, first creating it in an owner-only file if there is none."""
    if not path.exists():
        _create_key(path)
    key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    if not isinstance(key, Ed25519PrivateKey):
        raise ValueError("not an Ed25519 key")
    return key


def _create_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    # Two processes that start together must end up as one device.
    with FileLock(f"{path}.lock"):
        if not path.exists():
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(pem)
            os.replace(draft.name, path)


def device_proof(
    key: Ed25519PrivateKey, connect: dict[str, Any], challenge: dict[str, Any]
) -> dict[str, Any]:
    """The `device` field of a connect request: a signature over its claims and the challenge."""
    public_key = key.public_key().public_bytes_raw()
    device_id = hashlib.sha256(public_key).hexdigest()
    client = connect["client"]
    claims = [
        "v3",
        device_id,
        client["id"],
        client["mode"],
        connect["role"],
        ",".join(connect["scopes"]),
        str(challenge["ts"]),
        connect["auth"].get("token", ""),
        challenge["nonce"],
        client["platform"],
        "",  # device family
    ]
    return {
        "id": device_id,
        "publicKey": _base64url(public_key),
        "signature": _base64url(key.sign("|".join(claims).encode())),
        "signedAt": challenge["ts"],
        "nonce": challenge["nonce"],
    }


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode("ascii")
