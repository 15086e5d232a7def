"""The docs stay in step with the code."""

import re
from pathlib import Path

from botcmds.core.settings import Settings
from scripts import update_docs

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("README*.md"), ROOT / "CHANGELOG.md", *DOCS.rglob("*.md")]


def read(path):
    return path.read_text(encoding="utf-8")


def test_the_generated_pages_are_current():
    for name, content in update_docs.pages().items():
        assert read(DOCS / name) == content, "run python scripts/update_docs.py"


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", read(page), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            yield page, (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links()
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    assert set(PAGES) - {target for page, target, _ in links() if target != page} == set()


def test_guide_setup_and_commands_are_in_chinese_too():
    english = [DOCS / "guide.md", DOCS / "commands.md", *DOCS.glob("setup/*.md")]
    for page in (page for page in english if ".zh" not in page.suffixes):
        assert prose(page.with_suffix(".zh.md")).count("\n## ") == prose(page).count("\n## "), page.name


def test_every_page_that_the_source_names_exists():
    sources = [path for folder in ("botcmds", "adapters", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/.-]+\.md", read(path))}
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_every_file_that_the_docs_name_exists():
    pattern = r"[` ]((?:botcmds|adapters|tests|scripts|docker|\.ci)/[\w/.-]*)[` ]"
    named = {
        name for page in PAGES if page.name != "CHANGELOG.md" for name in re.findall(pattern, read(page))
    }
    in_openclaws_folder = {"botcmds/pins.json"}
    assert {name for name in named if not (ROOT / name).exists()} == in_openclaws_folder


def test_every_setting_is_documented():
    names = vars(Settings(Path())).keys() - {"home", "companions", "links"}
    rows = re.findall(r"^\| `\[?(\w+)\]?` \|", read(DOCS / "reference" / "settings.md"), re.MULTILINE)
    assert names - set(rows) == set()


async def test_every_table_and_column_is_documented(home):
    sections = dict(
        re.findall(
            r"^### `(\w+)`\n(.*?)(?=^#|\Z)",
            read(DOCS / "reference" / "database.md"),
            re.MULTILINE | re.DOTALL,
        )
    )
    columns = home.context.db.rows(
        "select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c"
        " where m.type = 'table' and m.name not like '%sqlite%'"
        " and c.name not in ('channel', 'chat', 'thread')"
    )
    assert [
        (table, column) for table, column in columns if f"`{column}`" not in sections.get(table, "")
    ] == []
