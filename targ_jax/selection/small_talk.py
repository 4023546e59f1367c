"""Tells courtesies from questions, by the nearest of some model-written examples.

They are compared by meaning, so a multilingual encoder finds them in other languages too.
"""

import functools

import numpy as np

from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.retriever import Found

_EXAMPLES = {
    "greeting": (
        "Hello|Hi|hi there!|Hey|Good morning|Good afternoon.|Good evening!|Hello, how are you?|"
        "Is anyone there?|Hi, can you help me?|I have a question"
    ),
    "thanks": (
        "Thanks|Thank you!|thanks a lot|Thank you very much for your help.|Cheers|"
        "Great, that worked, thanks!|That was really helpful|Perfect, that answers my question.|"
        "Much appreciated|ok thx|That fixed it, thank you"
    ),
    "goodbye": (
        "Bye|Goodbye!|See you later|Have a nice day|Good night|No thanks, that's all.|"
        "That is everything I needed, bye.|Nothing else for now"
    ),
    "acknowledgement": (
        "OK|Okay, got it.|I see|Great!|Cool|Sounds good|Good to know|Never mind|No problem"
    ),
    # These only resemble small talk.
    "": (
        "Yes|No|Yes, I have.|No, I haven't.|Yes please|Why?|How?|When?|Where are you?|How much?|"
        "Tell me more|What else?|What next?|That didn't help|It still doesn't work|I don't know|"
        "Thanks, and how much is it?|Thank you. Where is that?|OK, how do I do that?|"
        "Great, can I book it?|Hello, I need help with my account.|Hi, when are you open?|"
        "Can I talk to a person?|Is that good?|Hi, how much is it?|Which is better?"
    ),
}
_LEAST_LIKENESS = 1.25  # clearly closer than a question is to its answer


class SmallTalk:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._kinds = {text: kind for kind, own in _EXAMPLES.items() for text in own.split("|")}

    def kind(self, turn: str, found: Found) -> str:
        """A key of the fixed phrases, or nothing. The knowledge wins if it is nearer."""
        if found.is_exact:
            return ""
        likeness = self._embedder.likeness(self._vectors @ found.newest.vector)
        is_near = likeness.max() > max(found.nearest, _LEAST_LIKENESS)
        kind = list(self._kinds.values())[likeness.argmax()] if is_near else ""
        return "" if "?" in turn and kind != "greeting" else kind

    @functools.cached_property
    def _vectors(self) -> np.ndarray:
        embedder = self._embedder
        return embedder.encoder.load(embedder.tokenizer.queries(list(self._kinds))).vector
