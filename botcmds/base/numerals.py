"""Numbers that are written in words, in English and Chinese."""

import re

_CHINESE = re.compile("[零〇一二两兩三四五六七八九十廿百千]+")
_SPOKEN_TWO = str.maketrans("两兩〇", "二二零")
_ENGLISH = re.compile(
    r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|hundred)\b"
)


def with_digits(folded: str) -> str:
    """`一百二十分钟` becomes `120分钟`, and `twenty five minutes` `25 minutes`. What is no number stays."""
    if _ENGLISH.search(folded):
        from text_to_num import alpha2digit

        # The library would read "one second" as an ordinal, and leave the article of "a hundred".
        folded = re.sub(r"\bsecond\b", "sec", re.sub(r"\ba hundred\b", "one hundred", folded))
        folded = alpha2digit(folded, "en", threshold=0)
    return _CHINESE.sub(_chinese_number, folded)


def _chinese_number(match: re.Match[str]) -> str:
    import cn2an  # It is slow to import, and most commands hold no such number.

    written = match[0].translate(_SPOKEN_TWO)
    try:
        return str(cn2an.cn2an(written.removeprefix("零") or written, "strict"))
    except (ValueError, KeyError):
        return match[0]
