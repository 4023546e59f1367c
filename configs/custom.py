"""Your own knowledge (--config.knowledge=PATH), with or without --config.dialogues=PATH."""

from ml_collections import ConfigDict

from targ_jax.config import base_config, with_variant


def get_config(variant: str = "default") -> ConfigDict:
    config = base_config()
    config.name = config.dataset = "custom"
    config.model.max_span_factoids = 3
    config.model.members = 4
    # Tuned, the turn encoder learns the knowledge by heart.
    config.train.frozen += ("turn_encoder.", "head.markers")
    config.train.selection_epochs = 3
    config.train.joint_epochs = 2  # without dialogues, these too train selection alone
    config.train.knowledge_examples = 300
    config.train.vary_dialogues = True
    config.reply.selector = "best"
    return with_variant(config, variant)
