"""Plain search on the last turn, as someone would write it with the usual libraries."""

import numpy as np

from benchmarks.own.sets import QuestionSet


def texts(questions: QuestionSet) -> tuple[list[str], list[str]]:
    """Each dialogue's last turn, and the same passages as ours, each after its title."""
    titles = [f.topic if f.document else f.question for f in questions.knowledge]
    passages = [f"{title}\n{f.text}" for title, f in zip(titles, questions.knowledge, strict=True)]
    return [dialogue.turns[-1].text for dialogue in questions.dialogues], passages


def bm25(questions: QuestionSet) -> np.ndarray:
    """Scores [Q, N], with bm25s's own tokenizer and English stop words."""
    import bm25s

    turns, passages = (
        bm25s.tokenize(own, return_ids=False, show_progress=False) for own in texts(questions)
    )
    index = bm25s.BM25()
    index.index(passages, show_progress=False)
    return np.array([index.get_scores_from_ids(index.get_tokens_ids(turn)) for turn in turns])


def cosines(questions: QuestionSet, encoder: str) -> np.ndarray:
    """Scores [Q, N], by sentence-transformers."""
    from sentence_transformers import SentenceTransformer

    model, (turns, passages) = SentenceTransformer(encoder), texts(questions)
    return model.similarity(model.encode_query(turns), model.encode_document(passages)).numpy()


def hybrid(words: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Their sum, with BM25 as a share of the turn's best, so that long turns count no more."""
    return vectors + 0.08 * words / (words.max(axis=1, keepdims=True) + 5)
