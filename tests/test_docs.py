"""The docs stay in step with the code."""

import re
from pathlib import Path

from botcmds.core.settings import Settings
from scripts import update_docs

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def read(path):
    return path.read_text(encoding="utf-8")


def test_the_generated_pages_are_current():
    for name, content in update_docs.pages().items():
        assert read(DOCS / name) == content, "run python scripts/update_docs.py"


def test_every_link_leads_to_a_file():
    pages = [*ROOT.glob("*.md"), *DOCS.glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", read(page))]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_every_setting_is_documented():
    names = vars(Settings(Path())).keys() - {"home", "companions", "links"}
    assert {name for name in names if f"| `{name}` |" not in read(DOCS / "settings.md")} == set()


async def test_every_table_and_column_is_documented(home):
    sections = dict(
        re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", read(DOCS / "database.md"), re.MULTILINE | re.DOTALL)
    )
    columns = home.context.db.rows(
        "select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c"
        " where m.type = 'table' and m.name not like '%sqlite%'"
        " and c.name not in ('channel', 'chat', 'thread')"
    )
    assert [
        (table, column) for table, column in columns if f"`{column}`" not in sections.get(table, "")
    ] == []
