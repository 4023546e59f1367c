"""Has a synthetic voice say a split's user turns, and prints what a speech recogniser hears.

Each line is a JSON pair of a turn and its transcript. It needs PyTorch and `piper-tts>=1.9.4`.
"""

import argparse
import json
from collections.abc import Callable, Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly

from targ_jax.data import benchmarks
from targ_jax.data.types import by_dialogue

_VOICES, _RECOGNISER = "rhasspy/piper-voices", "facebook/wav2vec2-base-960h"
_RATE = 16_000  # samples a second, as the recogniser was trained


def listener(voice: str) -> Callable[[str], str]:
    """Gives a text as it is heard, in lower case."""
    import onnxruntime
    import torch
    from piper_tts import PiperVoice
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

    onnxruntime.set_seed(0)
    stem = f"en/en_US/{voice}/medium/en_US-{voice}-medium.onnx"
    speaker = PiperVoice.load(*(hf_hub_download(_VOICES, stem + end) for end in ("", ".json")))
    processor = Wav2Vec2Processor.from_pretrained(_RECOGNISER)
    recogniser = Wav2Vec2ForCTC.from_pretrained(_RECOGNISER)

    @torch.inference_mode()
    def hear(text: str) -> str:
        sound = np.concatenate([part.audio_float_array for part in speaker.synthesize(text)])
        sound = resample_poly(sound, _RATE, speaker.config.sample_rate)
        logits = recogniser(**processor(sound, sampling_rate=_RATE, return_tensors="pt")).logits
        return processor.batch_decode(logits.argmax(-1))[0].lower()

    return hear


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", required=True)
    parser.add_argument("--split", default="val")
    parser.add_argument("--voice", default="john", help="one of Piper's, for American English")
    parser.add_argument("--dialogues", type=int, default=100, help="from the end of the split")
    arguments = parser.parse_args(argv)
    dataset = benchmarks.detect(arguments.data_dir)
    split = benchmarks.load_split(dataset, arguments.data_dir, arguments.split)
    dialogues = by_dialogue(split.examples)[-arguments.dialogues :]
    turns = (turn for examples in dialogues for turn in examples[-1].dialogue.turns)
    hear = listener(arguments.voice)
    for text in dict.fromkeys(turn.text for turn in turns if turn.speaker == "user"):
        print(json.dumps([text, hear(text)]), flush=True)


if __name__ == "__main__":
    main()
