"""Your own knowledge (--config.knowledge=PATH), with or without --config.dialogues=PATH."""

from ml_collections import ConfigDict

from targ_jax.config import base_config, with_variant


def get_config(variant: str = "default") -> ConfigDict:
    config = base_config()
    config.name = config.dataset = "custom"
    config.model.max_span_factoids = 3
    config.train.selection_epochs = 1
    config.train.joint_epochs = 2  # without dialogues, these too train selection alone
    config.train.knowledge_examples = 1500
    config.train.vary_dialogues = True
    config.train.encoder_learning_rate = 1e-4
    config.reply.selector = "best"
    return with_variant(config, variant)
