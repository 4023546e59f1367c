"""Tiny random Hugging Face model folders, written without PyTorch or the network."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers
from tokenizers.processors import BertProcessing, RobertaProcessing

WIDTH, HEADS, INNER, POSITIONS = 32, 4, 48, 1024


def write_tiny_bart(folder, layers=2, seed=0):
    """A BART whose tokens are bytes, so that any text round-trips."""
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>"]
    vocabulary += [*sorted(pre_tokenizers.ByteLevel.alphabet()), "<mask>"]
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(vocabulary)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.add_special_tokens([AddedToken(t) for t in [*vocabulary[:4], "<mask>"]])

    config = {"model_type": "bart", "d_model": WIDTH, "vocab_size": len(vocabulary)}
    shapes = {
        "model.shared.weight": (len(vocabulary), WIDTH),
        "final_logits_bias": (1, len(vocabulary)),
    }
    for side, attentions in [
        ("encoder", ["self_attn"]),
        ("decoder", ["self_attn", "encoder_attn"]),
    ]:
        config |= {
            f"{side}_layers": layers,
            f"{side}_attention_heads": HEADS,
            f"{side}_ffn_dim": INNER,
        }
        shapes[f"model.{side}.embed_positions.weight"] = (POSITIONS + 2, WIDTH)
        shapes |= affine(f"model.{side}.layernorm_embedding", WIDTH)
        for layer in (f"model.{side}.layers.{i}" for i in range(layers)):
            for attention in attentions:
                for projection in ["q", "k", "v", "out"]:
                    shapes |= affine(f"{layer}.{attention}.{projection}_proj", WIDTH, WIDTH)
                shapes |= affine(f"{layer}.{attention}_layer_norm", WIDTH)
            shapes |= affine(f"{layer}.fc1", INNER, WIDTH) | affine(f"{layer}.fc2", WIDTH, INNER)
            shapes |= affine(f"{layer}.final_layer_norm", WIDTH)
    return write(folder, config, shapes, tokenizer, "BartTokenizer", seed)


def write_tiny_bert(folder, layers=2, seed=0):
    """An uncased BERT whose tokens are single characters."""
    letters = string.ascii_lowercase + string.digits
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    vocabulary += [f"##{letter}" for letter in letters]
    ids = {token: i for i, token in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(vocabulary[:5])

    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": WIDTH,
        "num_hidden_layers": layers,
        "num_attention_heads": HEADS,
        "intermediate_size": INNER,
    }
    shapes = {
        "embeddings.word_embeddings.weight": (len(vocabulary), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
        **affine("embeddings.LayerNorm", WIDTH),
        **affine("pooler.dense", WIDTH, WIDTH),
    }
    for layer in (f"encoder.layer.{i}" for i in range(layers)):
        for name in ["self.query", "self.key", "self.value", "output.dense"]:
            shapes |= affine(f"{layer}.attention.{name}", WIDTH, WIDTH)
        shapes |= affine(f"{layer}.attention.output.LayerNorm", WIDTH)
        shapes |= affine(f"{layer}.intermediate.dense", INNER, WIDTH)
        shapes |= affine(f"{layer}.output.dense", WIDTH, INNER)
        shapes |= affine(f"{layer}.output.LayerNorm", WIDTH)
    return write(folder, config, shapes, tokenizer, "BertTokenizer", seed)


def write_tiny_roberta(folder, kind="roberta"):
    """The same weights, whose positions start after the padding's."""
    path = write_tiny_bert(folder) / "config.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"model_type": kind, "pad_token_id": 0})
    )
    return path.parent


def write_tiny_verifier(folder, bias=9.0):
    """An entailment model by which, unless `bias` is small, everything follows."""
    folder = write_tiny_roberta(folder)
    tensors = load_file(folder / "model.safetensors")
    tensors = {f"roberta.{name}": x for name, x in tensors.items() if "pooler" not in name}
    head = affine("classifier.dense", WIDTH, WIDTH) | affine("classifier.out_proj", 3, WIDTH)
    random = np.random.default_rng(0)
    tensors |= {name: random.normal(0, 0.1, shape).astype("f4") for name, shape in head.items()}
    tensors["classifier.out_proj.bias"][1] = bias
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    labels = {"id2label": dict(enumerate(["contradiction", "entailment", "neutral"]))}
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | labels))
    return folder


def write_tiny_modernbert(folder):
    """With a window so narrow that short texts outrun it."""
    tokenizer = Tokenizer.from_file(str(write_tiny_bert(folder) / "tokenizer.json"))
    config = json.loads((Path(folder) / "config.json").read_text())
    config |= {"model_type": "modernbert", "num_hidden_layers": 3, "pad_token_id": 0}
    config |= {"local_attention": 8, "global_attn_every_n_layers": 2, "global_rope_theta": 500}
    shapes = {"embeddings.tok_embeddings.weight": (config["vocab_size"], WIDTH)}
    norms = ["embeddings.norm", "final_norm", "layers.1.attn_norm", "layers.2.attn_norm"]
    for layer in (f"layers.{i}" for i in range(3)):
        norms.append(f"{layer}.mlp_norm")
        shapes[f"{layer}.attn.Wqkv.weight"] = (3 * WIDTH, WIDTH)
        shapes[f"{layer}.attn.Wo.weight"] = (WIDTH, WIDTH)
        shapes[f"{layer}.mlp.Wi.weight"] = (2 * INNER, WIDTH)
        shapes[f"{layer}.mlp.Wo.weight"] = (WIDTH, INNER)
    shapes |= {f"{norm}.weight": (WIDTH,) for norm in norms}
    return write(folder, config, shapes, tokenizer, "BertTokenizer", seed=0)


def affine(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def write(folder, config, shapes, tokenizer, tokenizer_class, seed):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    # Biases and norm scales are random too: their usual zeros and ones hide mapping errors.
    weights = {
        name: random.normal(len(shape) == 1 and name.endswith("weight"), 0.1, shape).astype("f4")
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": tokenizer_class, "model_max_length": POSITIONS}
    settings["pad_token"] = "[PAD]" if tokenizer_class == "BertTokenizer" else "<pad>"
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    config = config | {"max_position_embeddings": POSITIONS}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
