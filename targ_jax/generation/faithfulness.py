"""Checks that a generated reply says nothing that its evidence and dialogue do not."""

import re
from collections.abc import Iterable

from targ_jax.selection.normalise import normalise, with_digits

_LINK = re.compile(r"[\w.+-]+@[\w.-]*\w|(?:https?://|www\.)\S*\w|\b[\w.-]+\.[a-z]{2,4}/\S*\w")
_SITE = re.compile(r"\b[\w.-]+\.(?:com|org|net|gov|edu|mil|io|uk)\b")
_TOKEN = re.compile(r"\d+(?:[.:,-]\d+)*|[^\W\d_]+|[$£€%]")
_UNITS = {
    "dollar": ("$", "dollar", "dollars", "usd"),
    "pound": ("£", "pound", "pounds", "gbp"),
    "euro": ("€", "euro", "euros", "eur"),
    "percent": ("%", "percent"),
    **{unit: (unit,) for unit in ("am", "pm", "hundred", "thousand", "million")},
    **{unit: (unit, unit + "s") for unit in ("minute", "hour", "day", "week", "month", "year")},
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words}
_STREET = {"street", "st", "road", "rd", "avenue", "ave", "lane", "boulevard", "blvd", "square"}
_NOT_A_NAME = {"the", "a", "an", "on", "off", "and", "or", "of", "is", "free", "no", "your", "for"}

_SENTENCE = re.compile(r"[^.!?]+[.!?]*")
_CLAUSE_END = re.compile(r"(?i)[.!;] |\b(?:but|however|although|though|and(?= no[nt]?\b))\b")
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w{2,}")
_GRATIS = re.compile(r"\b(?:no|without) (?:\w+ )?(?:cost|charge|fee)s?\b")
_DENIAL = re.compile(
    r"\b(?:no|not|none|never|neither|cannot|unable|unavailable|prohibited|forbidden|non"
    r"|(?:do|does|is|are|ca|wo)nt)\b|n't\b"
)


def unsupported_facts(reply: str, sources: Iterable[str]) -> set[str]:
    """The reply's numbers, prices, times, addresses and links that no source states."""
    text = "\n".join(sources)
    squeezed = "".join(text.casefold().split())
    reply = reply.casefold()
    links = {link for link in _LINK.findall(reply) + _SITE.findall(reply) if link not in squeezed}
    return links | (_facts(reply) - _facts(text))


def contradicts(reply: str, answer: str) -> bool:
    """Whether the reply says yes where an FAQ's answer says no, or the reverse."""
    statements = [part for part in _SENTENCE.findall(reply) if not part.endswith("?")]
    said = " ".join(statements or _SENTENCE.findall(reply)[:1])
    if any(_reverses(clause, answer) for clause in _CLAUSE_END.split(said)):
        return True
    opening = "".join(_SENTENCE.findall(answer)[:1])
    if _denies(opening):
        return not _denies(said) or said.casefold().startswith("yes")
    return _denies(said) and not _denies(answer)


def unsupported_names(reply: str, sources: Iterable[str]) -> set[str]:
    """Names that the reply affirms and no source has, as in "Yes, they take Amex."."""
    squeezed = normalise(" ".join(sources)).replace(" ", "")
    affirmed = [s for s in _SENTENCE.findall(reply) if not (s.endswith("?") or _denies(s))]
    names = {name for sentence in affirmed for name in _NAME.findall(sentence)}
    return {name for name in names if normalise(name).replace(" ", "") not in squeezed}


def _reverses(clause: str, answer: str) -> bool:
    """Whether the answer's clause with the most words of this one says the opposite."""
    words, shared = _long_words(clause), {False: 0, True: 0}
    for part in _CLAUSE_END.split(answer):
        count = len(words & _long_words(part))
        shared[_denies(part)] = max(shared[_denies(part)], count)
    return shared[not _denies(clause)] > max(shared[_denies(clause)], 1)


def _long_words(text: str) -> set[str]:
    return {word[:5] for word in normalise(text).split() if len(word) > 3}


def _denies(text: str) -> bool:
    text = text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return bool(_DENIAL.search(_GRATIS.sub("", text)))


def _facts(text: str) -> set[str]:
    """Each number, alone and with its unit, and each street."""
    text = re.sub(r"(?<=\d) ?([-:]) ?(?=\d)", r"\1", text.casefold())
    text = re.sub(r"\b([ap])\.m\b", r"\1m", re.sub(r"(?<=\d)([ap])\.m\b", r"\1m", text))
    words = ["", *with_digits(_TOKEN.findall(text)), ""]
    facts = set()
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
