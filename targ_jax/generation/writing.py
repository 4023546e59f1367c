"""From a quotation to a written reply, where one is shown to be true."""

import dataclasses
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from targ_jax.data.types import Dialogue, Knowledge, Reply
from targ_jax.generation.endpoint import Endpoint, Writer
from targ_jax.generation.repairs import repaired
from targ_jax.generation.verifier import Claim, Verifier

Drafts = dict[int, list[str]]  # for the replies that have any, the likeliest first

_REQUESTS_AT_ONCE = 8

logger = logging.getLogger(__name__)


def may_reword(knowledge: Knowledge, reply: Reply) -> bool:
    """Steps and code are always quoted."""
    return reply.grounded and not knowledge[reply.evidence[0].span.start].verbatim


def drafts(
    writer: Writer, knowledge: Knowledge, dialogues: Sequence[Dialogue], replies: Sequence[Reply]
) -> Drafts:
    """What a user's writer says. Where it fails, there is no draft."""

    def write(number: int) -> list[str]:
        messages = [
            {"role": "user" if turn.speaker == "user" else "assistant", "content": turn.text}
            for turn in dialogues[number].turns
        ]
        try:
            return repaired([writer(messages, replies[number].evidence).strip()])
        except Exception as error:
            logger.warning("The writer failed, so the evidence is quoted: %r", error)
            return []

    numbers = [number for number, reply in enumerate(replies) if may_reword(knowledge, reply)]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        each = pool.map if isinstance(writer, Endpoint) else map  # a function may not be safe so
        return dict(zip(numbers, each(write, numbers), strict=True))


def verified(
    verifier: Verifier,
    knowledge: Knowledge,
    dialogues: Sequence[Dialogue],
    replies: Sequence[Reply],
    drafts: Drafts,
) -> list[Reply]:
    """Each reply in the words of its first draft that passes."""
    claims = {}
    for number, own in drafts.items():
        cited, turn = replies[number].evidence[0], dialogues[number].turns[-1].text
        is_clause = knowledge[cited.span.start].is_clause
        claims[number] = [Claim(draft, turn, cited, may_be_partial=is_clause) for draft in own]
    passed = verifier.first_true(claims)
    return [
        dataclasses.replace(reply, text=passed[number], generated=True)
        if number in passed
        else reply
        for number, reply in enumerate(replies)
    ]
