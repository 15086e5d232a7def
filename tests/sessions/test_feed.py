import pytest

from botcmds.sessions import feed
from tests.support.home import GROUP_KEY, MAIN_KEY, OLD


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(feed, "_LONGEST_PAUSE_SECONDS", 0)


async def test_one_scan_serves_every_subscriber_and_a_late_one_is_told_all(home, monkeypatch):
    home.release(OLD)  # A SQLite store that was only just written counts as changed at every look.
    home.talked(MAIN_KEY, last=1000)
    view, changes = await home.context.openclaw.view(), feed.ChangeFeed()
    first = changes.subscribe()
    assert set(await first(view)) == {MAIN_KEY}
    home.talked(GROUP_KEY, last=2000)
    assert await first(view) == {GROUP_KEY: (view.store("main"), 2000)}
    assert await first(view) == {}
    monkeypatch.setattr(type(view.store("main")), "stamps", lambda store: pytest.fail("scanned twice"))
    assert set(await changes.subscribe()(view)) == {MAIN_KEY, GROUP_KEY}


async def test_an_unreadable_store_is_logged_once_and_then_caught_up_with(home, caplog):
    home.release(OLD)
    path = home.talked(MAIN_KEY, last=1000)
    whole = path.read_bytes()
    path.write_bytes(whole[:10])
    view, changes = await home.context.openclaw.view(), feed.ChangeFeed().subscribe()
    assert await changes(view) == await changes(view) == {}
    assert caplog.text.count("unnoticed") == 1
    path.write_bytes(whole)
    assert set(await changes(view)) == {MAIN_KEY}
