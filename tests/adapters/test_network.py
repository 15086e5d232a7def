import os

import pytest

from botcmds.adapters.network import proxy_for
from botcmds.openclaw.config.secrets import assistant_bot


@pytest.mark.parametrize(
    ("url", "chosen", "env", "expected"),
    [
        (
            "https://a.example",
            "http://own:1",
            {"https_proxy": "http://env:1", "no_proxy": "*"},
            "http://own:1",
        ),
        ("wss://a.example", "", {"https_proxy": "env:1", "all_proxy": "http://all:1"}, "http://env:1"),
        ("https://a.example", "", {"all_proxy": "socks://all:1"}, "socks5://all:1"),
        ("https://a.example", "", {"all_proxy": "http://all:1", "no_proxy": ".example"}, None),
        ("http://127.0.0.1:8", "", {"http_proxy": "http://env:1"}, None),
    ],
)
def test_the_setting_comes_before_the_environment(monkeypatch, url, chosen, env, expected):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(url, chosen) == expected


MANAGED, ENV, VARIABLE = "http://managed:1", "http://env:1", {"OPENCLAW_PROXY_URL": "http://variable:1"}


@pytest.mark.parametrize(
    ("own", "proxy", "env", "expected"),
    [
        ("http://own:1", {"proxyUrl": MANAGED}, {"HTTPS_PROXY": ENV}, "http://own:1"),
        ("", {"proxyUrl": MANAGED}, VARIABLE | {"HTTPS_PROXY": ENV, "NO_PROXY": "*"}, MANAGED),
        ("", {}, VARIABLE | {"HTTPS_PROXY": ENV}, "http://variable:1"),
        ("", {"proxyUrl": MANAGED, "enabled": False}, VARIABLE | {"HTTPS_PROXY": ENV}, ENV),
        ("", {"enabled": False}, VARIABLE, "http://variable:1"),
        ("", {}, {"https_proxy": ENV, "HTTPS_PROXY": "http://upper:1"}, ENV),
        ("", {}, {"HTTP_PROXY": ENV, "ALL_PROXY": "http://all:1"}, ENV),
        ("", {}, {"ALL_PROXY": ENV, "NO_PROXY": "xample, a.example:80, 10.0.0.0/8"}, ENV),
        ("", {}, {"HTTPS_PROXY": ENV, "NO_PROXY": "other *.example"}, None),
        ("", {}, {"HTTPS_PROXY": ENV, "NO_PROXY": "A.example:443"}, None),
        ("", {}, {}, "http://botcmds:1"),
    ],
)
@pytest.mark.parametrize("is_told", [True, False], ids=["told by the gateway", "in .env"])
async def test_the_assistants_bot_goes_the_way_that_openclaw_goes(
    home, monkeypatch, own, proxy, env, expected, is_told
):
    monkeypatch.setenv("https_proxy", "http://botcmds:1")
    monkeypatch.setenv("no_proxy", "")
    home.configure(channels={"telegram": {"botToken": "1:a", "proxy": own}}, proxy=proxy)
    if not is_told:
        (home.state / ".env").write_bytes(
            "".join(f"{name}={value}\n" for name, value in env.items()).encode()
        )
    bot = assistant_bot(await home.context.openclaw.view(), "telegram", "default", env if is_told else {})
    assert proxy_for("https://a.example", bot.proxy, bot.openclaw_proxies) == expected
    assert "http" not in repr(bot)
