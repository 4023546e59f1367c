"""The factoids that a `where` lets through. Case counts for nothing in names or values."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from targ_jax.data.types import Conditions, Knowledge
from targ_jax.errors import TargError

_OWN_FIELDS = ("id", "url", "topic", "document")


def as_conditions(where: Mapping[str, Any] | None) -> Conditions:
    """Each field must have its value or, given several, any of them."""
    if not isinstance(where, Mapping | None):
        raise TargError(f"where must map fields to values, and not be a {type(where).__name__}")
    conditions = []
    for name, given in (where or {}).items():
        values = given if isinstance(given, list | tuple | set | frozenset) else [given]
        if not all(isinstance(value, str | int | float) for value in values):
            raise TargError(f"where: {name!r} takes a value or a list of values")
        conditions.append((_key(name), tuple(map(_key, values))))
    return tuple(conditions)


class Fields:
    """The factoids that have each value of each field."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._count = len(knowledge)
        self._having: dict[str, dict[str, list[int]]] = collections.defaultdict(dict)
        for number, factoid in enumerate(knowledge):
            own = ((name, getattr(factoid, name)) for name in _OWN_FIELDS)
            for name, given in (*own, *factoid.metadata.items()):
                for value in given if isinstance(given, tuple | list) else [given]:
                    self._having[_key(name)].setdefault(_key(value), []).append(number)

    def matching(self, conditions: Conditions) -> np.ndarray:
        """bool[N]. A factoid that lacks a field meets no condition on it."""
        matches = np.ones(self._count, bool)
        for name, values in conditions:
            if name not in self._having:
                known = ", ".join(sorted(self._having)[:30])
                raise TargError(f"where: the knowledge has no field {name!r}, only {known}")
            meets = np.zeros(self._count, bool)
            for value in set(values):
                meets[self._having[name].get(value, [])] = True
            matches &= meets
        return matches


def _key(value: object) -> str:
    return str(value).strip().casefold()
