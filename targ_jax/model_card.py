"""The README.md of an exported model, as the Hugging Face hub shows it."""

import json
from pathlib import Path

from targ_jax.migration import FORMAT_VERSION
from targ_jax.model_folder import Manifest

_CARD = """\
---
library_name: targ-jax
tags: [retrieval, dialogue, question-answering]
---

# A TARG model

Given a dialogue and a body of FAQs or documents, it selects the passage that answers the last turn,
and {replies}. The method is from Feng, Lampouras and Iacobacci, Findings of EMNLP 2022.

```python
from targ_jax import Targ  # or from targ_jax.pytorch

bot = Targ.load("OWNER/NAME", knowledge="help/")
print(bot.respond("Is there parking?").text)
```

| Setting | Value |
|---|---|
| Format | {version} |
| Selects by | {selects} |
| Least confidence for an answer | {threshold} |
{scores}
## Data and limits

- If `knowledge.jsonl` is here, it holds the whole text of the knowledge that the model answers from
  by default. Weights that were trained on private text may give parts of it away even without it.
- It may answer a question that only resembles one that the knowledge covers. Measure it on your own
  questions with `targ-jax evaluate`.
- The pretrained models inside it, and the data that it was trained on, keep their own licences.
"""


def model_card(manifest: Manifest, folder: Path) -> str:
    """With the scores of the run that `folder` belongs to, if it does to one.

    What they say of its files and settings is left out, as it may be private.
    """
    scored = {
        path.parent.name: {k: v for k, v in json.loads(path.read_bytes()).items() if k != "about"}
        for path in sorted(folder.parent.glob("eval/*/scores.json"))
        if folder.name == "model"
    }
    scores = f"\n## Its run's scores\n\n```json\n{json.dumps(scored, indent=2)}\n```\n"
    has_head = manifest.model and manifest.head_selects
    return _CARD.format(
        replies="writes a reply that is checked against it" if manifest.search else "quotes it",
        version=FORMAT_VERSION,
        selects="search, corrected by a trained head" if has_head else "search",
        threshold=manifest.detection_threshold,
        scores=scores if scored else "",
    )
