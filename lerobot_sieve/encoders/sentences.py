"""Instructions as unit vectors: all-MiniLM-L6-v2, mean-pooled as sentence-transformers does it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lerobot_sieve.encoders.models import MINILM, Model, find_model
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.progress import track

WIDTH = 384  # Of the model's output.
MAX_TOKENS = 256  # Where sentence-transformers cuts a text for this model.
BATCH_SIZE = 128  # A round figure, not tuned.


def embed_sentences(texts: Sequence[str], cache_dir: Path | None, device: str | None) -> np.ndarray:
    """(texts, WIDTH). A text with no letters says nothing, and gets zeros."""
    model = find_model(MINILM)
    cache = Cache(cache_dir, "sentences")
    keys = {text: digest(model.revision, text) for text in texts if any(map(str.isalpha, text))}

    missing = [text for text, key in keys.items() if key not in cache]
    if missing:
        missing.sort(key=len)  # Texts of like length need little padding.
        batches = [missing[first : first + BATCH_SIZE] for first in range(0, len(missing), BATCH_SIZE)]
        encoder = _SentenceEncoder(model, device)
        for batch in track(batches, "Reading instructions", len(batches)):
            vectors = encoder.encode(batch)
            cache.update((keys[text], vector.tobytes()) for text, vector in zip(batch, vectors, strict=True))

    vector_of = {text: np.frombuffer(cache[key], np.float32) for text, key in keys.items()}
    zeros = np.zeros(WIDTH, np.float32)
    return np.array([vector_of.get(text, zeros) for text in texts], np.float32).reshape(-1, WIDTH)


class _SentenceEncoder:
    def __init__(self, model: Model, device: str | None) -> None:
        from tokenizers import Tokenizer
        from transformers import BertModel
        from transformers.utils.logging import disable_progress_bar

        from lerobot_sieve.encoders.devices import choose_device

        disable_progress_bar()
        folder = model.folder(also=("tokenizer.json",))
        self._device = choose_device(device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.enable_padding()
        self._network = BertModel.from_pretrained(folder).eval().to(self._device)

    def encode(self, texts: list[str]) -> np.ndarray:
        import torch

        valid_texts = [text.encode(errors="replace").decode() for text in texts]  # A lone surrogate would be refused.
        encodings = self._tokenizer.encode_batch(valid_texts)
        token_ids = torch.tensor([encoding.ids for encoding in encodings], device=self._device)
        mask = torch.tensor([encoding.attention_mask for encoding in encodings], device=self._device)
        with torch.inference_mode():
            tokens = self._network(token_ids, mask).last_hidden_state
            summed = (tokens * mask[..., None]).sum(1)  # Once normalised, the sum is the mean.
        return torch.nn.functional.normalize(summed).cpu().numpy()
