"""Trains on Doc2Dial as a help desk would have it: pages, and a CSV of chats with no labels.

No dialogue names its page. It is scored, by the true labels, on the tenth of the chats that
training holds out, and on the validation dialogues, which are about other pages.
"""

import argparse
import csv
import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from targ_jax import Targ, experiment
from targ_jax.cli.config_file import load_config
from targ_jax.data import doc2dial
from targ_jax.data.types import Knowledge, Split, by_dialogue, documents, span_text
from targ_jax.evaluation.outcomes import Outcomes
from targ_jax.evaluation.questions import read_questions
from targ_jax.report.tables import markdown
from targ_jax.training.data import held_out
from targ_jax.training.run import before_training


def write_pages(knowledge: Knowledge, folder: Path) -> dict[str, str]:
    """Gives each document's file name."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {}
    for number, (document, (start, stop)) in enumerate(documents(knowledge).items()):
        parts = [f"# {document.partition('/')[2].partition('#')[0]}"]
        for title, own in itertools.groupby(knowledge[start:stop], lambda one: one.topic):
            text = "".join(one.text for one in own if not one.heading)
            parts += [f"## {' '.join(title.split())}", " ".join(text.split())]
        names[document] = f"{number}.txt"
        (folder / names[document]).write_text("\n\n".join(parts), encoding="utf-8")
    return names


def write_logs(split: Split, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["ticket", "speaker", "text"])
        for number, (*_, last) in enumerate(by_dialogue(split.examples)):
            assert last.label
            for speaker, text in (*last.dialogue.turns, ("system", last.label.reply)):
                table.writerow([number, "agent" if speaker == "system" else "customer", text])


def write_questions(split: Split, names: dict[str, str], path: Path) -> None:
    """The right passage is on the dialogue's page, and holds the longest clause that is cited."""
    lines = []
    for example in split.examples:
        dialogue, span = example.dialogue, example.label and example.label.span
        if span and dialogue.turns[-1].speaker == "user" and span_text(split.knowledge, span):
            clauses = [f.text for f in split.knowledge[span.start : span.end + 1] if not f.heading]
            roles = {"user": "user", "system": "assistant"}
            turns = [{"role": roles[who], "content": text} for who, text in dialogue.turns]
            line = {"messages": turns, "source": names[dialogue.document]}
            lines += [json.dumps(line | {"quote": max(clauses, key=len)})] if clauses else []
    path.write_text("\n".join(lines), encoding="utf-8")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data_dir", required=True)
    parser.add_argument("--workdir", default="runs/raw_logs", type=Path)
    arguments, overrides = parser.parse_known_args(argv)

    train, validation = (
        doc2dial.read_split(arguments.data_dir, name, labelled=True)
        for name in ("train", "validation")
    )
    folder = arguments.workdir
    names = write_pages(train.knowledge, folder / "pages")
    write_logs(train, folder / "logs.csv")
    fields = {"knowledge": folder / "pages", "dialogues": folder / "logs.csv", "generator": ""}
    flags = [f"--config.{field}={value}" for field, value in fields.items()]
    config = load_config("configs/custom.py", flags + overrides)
    experiment.run(config, folder / "run")

    trained = Targ.load(folder / "run/model")
    bots = {"No training": before_training(config, trained.knowledge), "Trained": trained}
    splits = {"Held-out chats": held_out(train)[1], "Chats about other pages": validation}
    rows = []
    for title, split in splits.items():
        write_questions(split, names, folder / "questions.jsonl")
        questions = read_questions(folder / "questions.jsonl", trained.knowledge)
        for name, bot in bots.items():
            replies = bot.respond_all([question.dialogue for question in questions])
            figures = Outcomes.of(questions, replies).figures()
            shares = (f"{figures[key]:.3f}" for key in ("first", "answered", "precision"))
            rows.append([title, str(len(questions)), name, *shares])
    print(markdown(["Scored on", "Turns", "Model", "First", "Answered", "Precision"], rows))


if __name__ == "__main__":
    main()
