"""What is said when no passage is."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import msgspec

from targ_jax.data.types import Dialogue, Turn
from targ_jax.errors import TargError


class Phrases(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    decline: str = "I don't have any information about that."
    clarify: str = "Which of these do you mean?"
    greeting: str = "Hello! What would you like to know?"
    thanks: str = "You're welcome."
    goodbye: str = "Goodbye!"
    acknowledgement: str = "Is there anything else I can help with?"

    @classmethod
    def given(cls, phrases: Mapping[str, str] | None) -> "Phrases":
        try:
            return msgspec.convert(phrases or {}, cls)
        except msgspec.ValidationError as error:
            names = ", ".join(cls.__struct_fields__)
            raise TargError(f"phrases: {error}; it takes text for {names}") from error

    def offer(self, options: Sequence[str]) -> str:
        lines = (f"{n}. {' '.join(option.split())}" for n, option in enumerate(options, start=1))
        return "\n".join([self.clarify, *lines])

    def with_choice(self, dialogue: Dialogue) -> Dialogue:
        """A number that answers an `offer` stands for that option."""
        *earlier, newest = dialogue.turns
        number = re.fullmatch(r"\W*(\d)\W*", newest.text)
        if not (number and earlier and earlier[-1].text.startswith(self.clarify.strip())):
            return dialogue
        option = re.search(rf"(?m)^{number[1]}\. (.+)", earlier[-1].text)
        turn = Turn(newest.speaker, option[1]) if option else newest
        return dataclasses.replace(dialogue, turns=(*earlier, turn))
