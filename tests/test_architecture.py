"""What the contracts in pyproject.toml do not cover. An import counts wherever it stands in a file."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
SDKS = ("telegram", "discord", "lark_oapi")


def name_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "botcmds" else ("botcmds", *parts))


FILES = {name_of(path): path for top in ("botcmds", "adapters") for path in ROOT.glob(f"{top}/**/*.py")}
MODULES = {name.removesuffix(".__init__") for name in FILES}


def imported_by(name):
    for node in ast.walk(ast.parse(FILES[name].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            yield from (full if (full := f"{module}.{a.name}") in MODULES else module for a in node.names)


IMPORTS = {name.removesuffix(".__init__"): set(imported_by(name)) for name in FILES}


def is_within(name, *packages):
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def test_no_import_runs_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())
    assert order.index("botcmds.base.text") < order.index("botcmds.app")


def test_the_core_imports_no_adapter_and_no_sdk():
    core = {name: imports for name, imports in IMPORTS.items() if not is_within(name, "botcmds.adapters")}
    assert "logging" in core["botcmds.app"]
    found = [
        (name, each) for name in core for each in core[name] if is_within(each, "botcmds.adapters", *SDKS)
    ]
    assert found == []


def test_an_adapter_imports_only_the_core_and_the_base():
    found = []
    for name, imports in IMPORTS.items():
        if is_within(name, "botcmds.adapters"):
            own = ".".join(name.split(".")[:3])
            allowed = [own, "botcmds.adapters.network", "botcmds.core", "botcmds.base"]
            if own == "botcmds.adapters.openclaw":
                allowed += ["botcmds.openclaw", "botcmds.storage"]
            found += [(name, i) for i in imports if is_within(i, "botcmds") and not is_within(i, *allowed)]
    assert found == []


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    folders = [
        path.parent
        for top in ("botcmds", "adapters", "locales")
        for path in ROOT.glob(f"{top}/**/__init__.py")
    ]
    found = {".".join(folder.relative_to(ROOT).parts).removeprefix("botcmds.") for folder in folders}
    assert found == {name.removeprefix("botcmds.") for name in listed}


def platforms_named_in(source):
    """Comments and docstrings may name one, to say where a limit comes from."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return re.findall("telegram|discord|feishu|lark|飞书", ast.unparse(tree), re.IGNORECASE)


def test_outside_openclaw_and_cli_the_core_names_no_platform():
    assert platforms_named_in('"""Lark."""\nis_feishu = t("Ask Discord")  # Telegram') == [
        "feishu",
        "Discord",
    ]
    core = [
        name for name in FILES if not is_within(name, "botcmds.adapters", "botcmds.openclaw", "botcmds.cli")
    ]
    assert "botcmds.app" in core
    assert {name: found for name in core if (found := platforms_named_in(FILES[name].read_bytes()))} == {}
