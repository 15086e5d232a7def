"""Which OpenClaw `setup` is for, on a machine that may have several."""

from collections.abc import Mapping
from pathlib import Path

import click

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.cli.environment import ENVIRONMENT_FILE, LOCATING, is_same_openclaw, saved_environment
from botcmds.core.settings import home_of
from botcmds.openclaw.locations import locate

_DEFAULT = "default"
_PREFIX = ".openclaw-"
_DEV_PORT = "19001"


def profiles(env: Mapping[str, str]) -> dict[str, Path]:
    """By name, the config of each profile that has one."""
    usual = locate({name: env[name] for name in ("HOME", "USERPROFILE", "OPENCLAW_HOME") if name in env})
    others = sorted(usual.home.glob(f"{_PREFIX}*/openclaw.json"))
    found = {_DEFAULT: usual.config} | {path.parent.name.removeprefix(_PREFIX): path for path in others}
    return {name: path for name, path in found.items() if path.is_file()}


def choose_openclaw(env: Mapping[str, str], profile: str | None, *, may_ask: bool) -> dict[str, str]:
    """The variables to add to the shell's, so as to find the OpenClaw that is meant."""
    home, found = home_of(env), profiles(env)
    is_set_up = (home / ENVIRONMENT_FILE).exists()
    is_located = any(env.get(name) for name in LOCATING if name != "OPENCLAW_HOME")
    if not profile and not is_located:
        profile = env.get("OPENCLAW_PROFILE") or (None if is_set_up else _pick(found, may_ask=may_ask))
    added = _variables_of(profile, found, env) if profile else {}
    if is_set_up and not is_same_openclaw({**env, **added}, saved_environment(home)):
        raise Problem(
            t("botcmds in `{home}` is set up for another OpenClaw.", home=home),
            t(
                "To serve both, set `BOTCMDS_HOME` to a new folder for this one. "
                "To switch, run `botcmds uninstall`."
            ),
        )
    return added


def _pick(found: Mapping[str, Path], *, may_ask: bool) -> str | None:
    first = next(iter(found), None)
    if len(found) > 1 and may_ask:
        question = str(t("Which OpenClaw profile is this for?"))
        first = click.prompt(question, type=click.Choice(list(found)), default=first)
    elif len(found) > 1 and first != _DEFAULT:
        raise Problem(t("Name one of these profiles with `--profile`: {names}", names=", ".join(found)))
    return None if first == _DEFAULT else first


def _variables_of(profile: str, found: Mapping[str, Path], env: Mapping[str, str]) -> dict[str, str]:
    """What `openclaw --profile` sets."""
    name = _DEFAULT if profile.lower() == _DEFAULT else profile
    if name not in found:
        others = t("Name one of these profiles with `--profile`: {names}", names=", ".join(found))
        advice = others if found else t("Run `openclaw onboard` first.")
        raise Problem(t("OpenClaw has no profile `{name}` here.", name=name), advice)
    config = found[name]
    port = {"OPENCLAW_GATEWAY_PORT": env.get("OPENCLAW_GATEWAY_PORT") or _DEV_PORT} if name == "dev" else {}
    paths = {"OPENCLAW_STATE_DIR": str(config.parent), "OPENCLAW_CONFIG_PATH": str(config)}
    return {"OPENCLAW_PROFILE": name, **paths, **port}
