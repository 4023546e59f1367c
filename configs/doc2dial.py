"""Doc2Dial: select a span of the dialogue's document, and reply."""

from ml_collections import ConfigDict

from targ_jax.config import base_config, with_variant


def get_config(variant: str = "default") -> ConfigDict:
    config = base_config()
    config.name = config.dataset = "doc2dial"
    config.validation_split = "validation"
    config.eval_splits = ("validation",)
    config.model.detection = False  # every reply is grounded
    config.model.history_turns = 4
    config.model.members = 4
    # Tuned, the turn encoder learns the documents by heart.
    config.train.frozen += ("turn_encoder.", "head.markers")
    config.train.selection_epochs = 5
    config.train.joint_epochs = 3
    config.train.check_replies = False  # which would teach it to say all of every passage
    config.reply.max_tokens = 32  # the clauses themselves finish a longer reply
    config.reply.length_penalty = 0.5  # agents say less than the passage does
    return with_variant(config, variant)
