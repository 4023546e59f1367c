"""Scores the same selected passages in several wordings, to show what each part of a reply adds."""

import argparse
import dataclasses
from collections.abc import Sequence
from statistics import fmean

from benchmarks.common import model_and_split
from targ_jax.data.types import Reply
from targ_jax.evaluation import metrics
from targ_jax.generation import english, writing
from targ_jax.report.tables import markdown
from targ_jax.selection.selector import Choice


def main(argv: Sequence[str] | None = None) -> None:
    bot, split, _ = model_and_split(argparse.ArgumentParser(description=__doc__), argv)
    labelled = [(e.dialogue, e.label.reply) for e in split.examples if e.label and e.label.span]
    dialogues, references = zip(*labelled, strict=True)
    generator, verifier = bot.parts.generator, bot.parts.verifier
    assert generator and verifier, "the model must have a generator"
    choices = bot.selector.choose(dialogues, threshold=0)
    quoted = [choice.reply for choice in choices]

    def drafted(given: Sequence[Choice], **changes: object) -> writing.Drafts:
        search = dataclasses.replace(generator.search, **changes)  # type: ignore[arg-type]
        changed = dataclasses.replace(generator, search=search)
        return changed.drafts(bot.knowledge, dialogues, given, lambda _: None)

    def checked(drafts: writing.Drafts) -> list[str]:
        return _texts(writing.verified(verifier, bot.knowledge, dialogues, quoted, drafts))

    drafts = drafted(choices)
    firsts = [(drafts.get(number) or [reply.text])[0] for number, reply in enumerate(quoted)]
    closed = [f"{r.text} {english.closing(one)}" for r, one in zip(quoted, firsts, strict=True)]
    wordings = {
        "The default": checked(drafts),
        "Unchecked": firsts,
        "With 4 beams": checked(drafted(choices, beams=4)),
        "With every token allowed": checked(drafted(choices, vocabulary=())),
        "Without the head's vectors": checked(drafted([Choice(one, None) for one in quoted])),
        "The passage, and the reply's closing question": closed,
        "The passage alone": _texts(quoted),
    }
    rows = []
    for name, texts in wordings.items():
        bleu = fmean(
            metrics.sentence_bleu(*pair, 4) for pair in zip(texts, references, strict=True)
        )
        whole = fmean(reply.text in text for reply, text in zip(quoted, texts, strict=True))
        corpus = metrics.corpus_bleu(texts, references)
        rows.append([name, f"{bleu:.3f}", f"{corpus:.1f}", f"{whole:.0%}"])
    print(markdown(["Wording", "BLEU-4", "SacreBLEU", "Holds the passage word for word"], rows))


def _texts(replies: Sequence[Reply]) -> list[str]:
    return [reply.text for reply in replies]


if __name__ == "__main__":
    main()
