"""Instructions as unit vectors: all-MiniLM-L6-v2, mean-pooled as sentence-transformers does it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lerobot_sieve.encoders.models import MINILM, Model, find_model
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.progress import track

WIDTH, MAX_TOKENS, BATCH_SIZE = 384, 256, 128


def embed_sentences(texts: Sequence[str], cache_dir: Path | None, device: str | None) -> np.ndarray:
    """(texts, WIDTH). A text with no letters says nothing, and gets zeros."""
    model, cache = find_model(MINILM), Cache(cache_dir, "sentences")
    keys = {text: digest(model.revision, text) for text in texts if any(map(str.isalpha, text))}
    new = sorted((text for text, key in keys.items() if key not in cache), key=len)
    batches = [new[at : at + BATCH_SIZE] for at in range(0, len(new), BATCH_SIZE)]
    for batch, vectors in zip(
        batches, track(_embedded(model, batches, device), "Reading instructions", len(batches)), strict=bool(new)
    ):
        cache.update((keys[text], vector.tobytes()) for text, vector in zip(batch, vectors, strict=True))
    found = {text: np.frombuffer(cache[key], np.float32) for text, key in keys.items()}
    return np.array([found.get(text, np.zeros(WIDTH, np.float32)) for text in texts], np.float32).reshape(-1, WIDTH)


def _embedded(model: Model, batches: list[list[str]], device_name: str | None) -> Iterator[np.ndarray]:
    import torch
    from tokenizers import Tokenizer
    from transformers import BertModel
    from transformers.utils.logging import disable_progress_bar

    from lerobot_sieve.encoders.devices import choose_device

    disable_progress_bar()
    folder, device = model.folder(also=("tokenizer.json",)), choose_device(device_name)
    tokenizer, network = Tokenizer.from_file(str(folder / "tokenizer.json")), BertModel.from_pretrained(folder).eval()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    network.to(device)  # type: ignore[arg-type]
    for batch in batches:
        encoded = tokenizer.encode_batch([text.encode(errors="replace").decode() for text in batch])
        ids, mask = torch.tensor([[e.ids for e in encoded], [e.attention_mask for e in encoded]], device=device)
        with torch.inference_mode():
            summed = (network(ids, mask).last_hidden_state * mask[..., None]).sum(1)
        yield torch.nn.functional.normalize(summed).cpu().numpy()
