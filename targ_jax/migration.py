"""Brings what an earlier release stored up to today's format. Nothing else knows of older ones.

Format 1 had no search. Its head is today's with no weight on the search's score, and the numbers
that were in its code are now stored.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from targ_jax.config import FULL_GENERATOR, flatten

FORMAT_VERSION = 2

_OLD, _NEW = "committee.", "ensemble."
_PRIOR = "ensemble.members.prior"
_SIBLING = "ensemble.members.merge.bias"  # a head has a prior if it has this
_FORMAT_1_PRIOR = (0.0, 6.0)  # on the search, and on an entity that the newest turn names
# Settings whose defaults have changed. A run goes on with those that it was started with.
_OF_ANY = [
    *("model.width", "train.selection_epochs", "train.joint_epochs"),
    *("train.head_learning_rate", "train.generator_learning_rate"),
]
_OF_CUSTOM = [
    *("model.members", "train.frozen", "train.knowledge_examples"),
    "train.encoder_learning_rate",
]
# How it trained, with no setting.
_UNRECORDED = FULL_GENERATOR | {"train.intent_weight": 0.0, "model.respell": False}


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `targ.json`."""
    if fields["format_version"] != 1:
        return fields
    shared = fields["model"]["shared_encoder"]
    return fields | {
        "model": fields["model"] | {"centroid_weight": 25.0, "head_weight": 0.4, "respell": False},
        "search_encoder": "turn_encoder" if shared else "knowledge_encoder",
        "seeking_threshold": fields["detection_threshold"],
        "head_selects": True,
        "near_miss": 0.0,
    }


def tensors(stored: Mapping[str, Any], is_moment: bool = False) -> dict[str, Any]:
    """A head's tensors by name, under any prefix, or an optimiser's moments of them."""
    renamed = {name.replace(_OLD, _NEW): tensor for name, tensor in stored.items()}
    for name in renamed.keys() - stored.keys():
        if name.endswith(_SIBLING):
            prior = np.tile(np.array(_FORMAT_1_PRIOR, np.float32), (len(renamed[name]), 1))
            renamed[name.replace(_SIBLING, _PRIOR)] = prior * (not is_moment)
    return renamed


def training_state(like: Any, restore: Callable[[Any], Any], rounded: Mapping[str, Any]) -> Any:
    """A checkpoint of format 1, given today's abstract state and a function that reads another.

    `rounded` describes the copies in a lower precision that it also holds, which are dropped.
    """
    import jax

    def are_tensors(node: Any) -> bool:
        return isinstance(node, dict) and any("." in name for name in node)

    def as_stored(node: Any) -> Any:
        if not are_tensors(node):
            return node
        return {
            name.replace(_NEW, _OLD): x for name, x in node.items() if not name.endswith(_PRIOR)
        }

    def as_today(path: Any, node: Any) -> Any:
        return tensors(node, path[0].name == "optimisers") if are_tensors(node) else node

    copies = {name: like.frozen[name].update(dtype=x.dtype) for name, x in rounded.items()}
    shapes = jax.tree.map(as_stored, like._replace(rounded=copies), is_leaf=are_tensors)
    stored = restore(shapes)._replace(rounded={})
    return jax.tree.map_with_path(as_today, stored, is_leaf=are_tensors)


def run_record(record: dict[str, Any], reads_differently: bool) -> dict[str, Any]:
    """A run's `config.json`. Digests are dropped where the same files now give other data."""
    if "format_version" in record:
        return record
    data = {} if reads_differently else record["data"]
    fields = {"data": data, "finds_labels": False, "exported": record["config"]["reply"]}
    config = flatten(record["config"])
    changed = _OF_ANY + _OF_CUSTOM * (config["dataset"] == "custom")
    return record | fields | {"keeps": _UNRECORDED | {field: config[field] for field in changed}}
