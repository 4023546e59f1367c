"""Which of a table's columns holds what."""

import re
from collections.abc import Mapping, Sequence

from targ_jax.errors import TargError

# Each role's usual names, the likeliest first.
_USUAL = {
    "question": ("question", "q", "faq", "query", "title", "question 1"),
    "answer": ("answer", "a", "response", "reply", "body", "content"),
    "topic": ("topic", "category", "categorie", "section"),
    "id": ("id", "faq id", "article id"),
    "url": ("url", "link", "article url"),
    "wordings": ("wording", "alternative", "variant", "paraphrase"),
}
_MORE_WORDINGS = re.compile(r"question ?\d+|(other|alternat\w+|similar) (question|wording)s? ?\d*")


class Columns:
    """The usual names, after any that the user gives.

    Attributes:
        unmet: The user's names that no table has had so far.
    """

    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        self._named = dict(named or {})
        if unknown := sorted(self._named.keys() - _USUAL.keys()):
            raise TargError(f"columns: {unknown[0]!r} is not one of {', '.join(_USUAL)}")
        self.unmet = set(self._named.values())

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """The column of each role that has one."""
        names = plain_names(header)
        places: dict[str, int] = {}
        given = zip(self._named, plain_names(list(self._named.values())), strict=True)
        usual = ((role, name) for role, own in _USUAL.items() for name in own)
        for role, name in (*given, *usual):
            if role not in places and name in names and names.index(name) not in places.values():
                places[role] = names.index(name)
        return places

    def of_faq(self, header: Sequence[str]) -> bool:
        return {"question", "answer"} <= self.places(header).keys()

    def wordings(self, header: Sequence[str]) -> list[int]:
        """The columns that hold other ways to ask."""
        places = self.places(header)
        return [
            place
            for place, name in enumerate(plain_names(header))
            if place == places.get("wordings")
            or (place not in places.values() and _MORE_WORDINGS.fullmatch(name))
        ]

    def meet(self, header: Sequence[str]) -> None:
        names = plain_names(header)
        self.unmet = {name for name in self.unmet if plain_names([name])[0] not in names}


def named_columns(pairs: Sequence[str]) -> dict[str, str]:
    """From the form that flags and configs use: "question=Frage"."""
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise TargError(f"columns: {wrong[0]!r} is not ROLE=NAME, as in question=Frage")
    return {role.strip(): name for role, _, name in (pair.partition("=") for pair in pairs)}


def plain_names(cells: Sequence[str]) -> list[str]:
    """Without case, number or a closing colon."""
    return [c.casefold().replace("_", " ").rstrip(":").strip().removesuffix("s") for c in cells]
