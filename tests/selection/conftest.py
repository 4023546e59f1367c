import numpy as np
import pytest

from targ_jax.encoding.tokens import Tokenizer
from targ_jax.selection.candidates import Candidates


@pytest.fixture(scope="session")
def make_catalog(tmp_path_factory):
    """Catalogs under a tokenizer that has a token for each of the knowledge's words."""
    from tokenizers import Tokenizer as Backend
    from tokenizers import models, pre_tokenizers, processors

    def make(knowledge):
        texts = " ".join(f"{f.text} {f.question} {f.topic}" for f in knowledge).lower()
        words = {word.strip(".,?:") for word in texts.split()} | {"it"}
        ids = {word: n for n, word in enumerate(["[UNK]", "[CLS]", "[SEP]", *sorted(words)])}
        backend = Backend(models.WordLevel(ids, unk_token="[UNK]"))
        backend.pre_tokenizer = pre_tokenizers.Whitespace()
        backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        folder = tmp_path_factory.mktemp("words")
        backend.save(str(folder / "tokenizer.json"))
        vectors = np.random.default_rng(0).normal(size=(len(ids), 256)).astype(np.float32)
        return Candidates(knowledge, Tokenizer(folder), vectors)

    return make
