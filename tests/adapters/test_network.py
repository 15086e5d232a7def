import os

import pytest

from botcmds.adapters.network import proxy_for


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
