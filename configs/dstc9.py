"""DSTC9 Track 1: detect a knowledge-seeking turn, select an FAQ, and reply."""

from ml_collections import ConfigDict

from targ_jax.config import base_config, with_variant


def get_config(variant: str = "default") -> ConfigDict:
    config = base_config()
    config.name = config.dataset = "dstc9"
    config.eval_splits = ("val", "test")
    config.model.max_span_factoids = 1
    config.model.span_context = False  # FAQs have no neighbours
    config.model.source_turns = 1
    config.model.centroid_weight = 25.0  # many entities answer the same questions
    config.model.respell = True  # they use few words, so a near one is likely to be meant
    config.train.device_batch_size = 64  # under a third of turns have a reply to learn
    config.train.intent_weight = 2 / 3
    config.train.extra_replies = False  # which are about documents, in another style
    config.train.one_closing = True  # nearly every reply ends with an offer of more help
    config.train.vary_dialogues = True
    config.train.selection_epochs = 0
    config.train.joint_epochs = 3
    config.reply.search_turns = 3
    return with_variant(config, variant)
