"""Figures, names and addresses, which must be exact: to an entailment model, 12 is much like 15."""

import re

from targ_jax.selection.normalise import with_digits

_LINK = re.compile(r"[\w.+-]+@[\w.-]*\w|(?:https?://|www\.)\S*\w|\b[\w.-]+\.[a-z]{2,4}/\S*\w")
_SITE = re.compile(r"\b[\w.-]+\.(?:com|org|net|gov|edu|mil|io|uk)\b")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]{2,}")
_TOKEN = re.compile(r"\d+(?:[.:,-]\d+)*|[^\W\d_]+|[$£€%]")
_UNITS = {
    "dollar": ("$", "dollar", "dollars", "usd"),
    "pound": ("£", "pound", "pounds", "gbp"),
    "euro": ("€", "euro", "euros", "eur"),
    "percent": ("%", "percent"),
    **{unit: (unit,) for unit in ("am", "pm", "hundred", "thousand", "million")},
    **{unit: (unit, unit + "s") for unit in ("minute", "hour", "day", "week", "month", "year")},
    **{unit: (unit,) for unit in ("kb", "mb", "gb", "tb")},
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words}
_DATES = re.compile(
    r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august"
    r"|september|october|november|december)s?\b"
)
_STREET = {"street", "st", "road", "rd", "avenue", "ave", "lane", "boulevard", "blvd", "square"}
_NOT_A_NAME = {"the", "a", "an", "on", "off", "and", "or", "of", "is", "free", "no", "your", "for"}


def missing_facts(text: str, source: str) -> set[str]:
    """The text's numbers, prices, times, days, addresses and links that the source lacks."""
    return (_facts(text) | _links(text)) - (_facts(source) | _links(source))


def missing_names(statement: str, source: str, turn: str) -> set[str]:
    """Its names that the source lacks. A name is a word with a capital, there or in the turn."""
    names = {name.casefold() for name in _NAME.findall(f"{statement}\n{turn}")}
    letters = "".join(filter(str.isalnum, source.casefold()))  # "MasterCard" is "Master Card"
    said = names.intersection(re.findall(r"\w+", statement.casefold()))
    return {name for name in said if name.removesuffix("s") not in letters}


def _links(text: str) -> set[str]:
    found = _LINK.findall(text.lower()) + _SITE.findall(text.lower())
    return {re.sub(r"^(https?://)?(www\.)?", "", link) for link in found}


def _facts(text: str) -> set[str]:
    """Each number, alone and with its unit, and each street, weekday and month."""
    text = re.sub(r"(?<=\d) ?([-:]) ?(?=\d)", r"\1", text.casefold())
    text = re.sub(r"\b([ap])\.m\b", r"\1m", re.sub(r"(?<=\d)([ap])\.m\b", r"\1m", text))
    words = ["", *with_digits(_TOKEN.findall(text)), ""]
    facts = set(_DATES.findall(text))
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        if after in _STREET and word not in _NOT_A_NAME:
            facts.add(f"{word} {after}")
        if word == "one" and after in _UNIT_OF:
            word = "1"
        if word[0].isdigit():
            parts = [re.sub(r"^0+(?=\d)|,|[.:]00$", "", part) for part in word.split("-")]
            unit = _UNIT_OF[before] if before in ("$", "£", "€") else _UNIT_OF.get(after)
            facts.update(parts, [f"{parts[-1]} {unit}"] if unit else [])
            if len(parts) > 2:  # a telephone number or a date, whose order matters
                facts.add("-".join(parts))
    return facts
