import ast
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
OUTSIDE_THE_CORE = ("adapters", "botcmds.adapters", "telegram", "discord", "lark_oapi")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_core_imports_no_adapter_and_no_sdk():
    imports = [(path.name, name) for path in ROOT.glob("botcmds/**/*.py") for name in imported_by(path)]
    assert ("app.py", "asyncio") in imports
    prefixes = tuple(f"{name}." for name in OUTSIDE_THE_CORE)
    assert [(file, name) for file, name in imports if f"{name}.".startswith(prefixes)] == []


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
