"""Where OpenClaw keeps its files, found as it finds them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_STATE_NAMES = (".openclaw", ".clawdbot", ".moltbot", ".moldbot")
_CONFIG_NAMES = ("openclaw.json", "clawdbot.json", "moltbot.json", "moldbot.json")


@dataclass(frozen=True)
class Locations:
    home: Path
    state: Path
    config: Path

    @property
    def state_database(self) -> Path:
        return self.state / "state" / "openclaw.sqlite"

    def env_files(self) -> list[Path]:
        """Weakest first."""
        spare = self.home / ".config" / "openclaw" / "gateway.env"
        has_spare = self.state == self.home / _STATE_NAMES[0] and spare.is_file()
        return [spare, self.state / ".env"] if has_spare else [self.state / ".env"]

    def gateway_lock(self, env: Mapping[str, str]) -> Path:
        """The file that an older release's gateway makes as it starts, and removes as it stops."""
        from hashlib import sha256

        temporary = env.get("TMPDIR") or env.get("TEMP") or env.get("TMP") or "/tmp"
        folder = f"openclaw-{os.getuid()}" if hasattr(os, "getuid") else "openclaw"
        return Path(temporary, folder, f"gateway.{sha256(os.fsencode(self.config)).hexdigest()[:8]}.lock")

    def expand(self, path: str) -> Path:
        return _expand(path, self.home)


def _expand(path: str, home: Path) -> Path:
    path = path.strip()
    return home / path[2:] if path == "~" or path[:2] in ("~/", "~\\") else Path(path).absolute()


def locate(env: Mapping[str, str]) -> Locations:
    def variable(*names: str) -> str:
        return next(filter(None, (env.get(name, "").strip() for name in names)), "")

    home = Path(variable("HOME", "USERPROFILE") or Path.home())
    if chosen := variable("OPENCLAW_HOME"):
        home = _expand(chosen, home)
    if chosen := variable("OPENCLAW_STATE_DIR", "CLAWDBOT_STATE_DIR"):
        folders = [_expand(chosen, home)]
    else:
        folders = [home / name for name in _STATE_NAMES]
    state = next((folder for folder in folders if folder.is_dir()), folders[0])
    if chosen := variable("OPENCLAW_CONFIG_PATH", "CLAWDBOT_CONFIG_PATH"):
        return Locations(home, state, _expand(chosen, home))
    files = (folder / name for folder in folders for name in _CONFIG_NAMES)
    return Locations(home, state, next((file for file in files if file.is_file()), state / _CONFIG_NAMES[0]))
