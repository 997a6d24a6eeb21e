"""The embeddings of a pool's instructions, kept in its folder and extended as it grows."""

from pathlib import Path

import numpy as np

from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.support.settings import Running


def stored_sentences(folder: Path, pool: Pool, running: Running) -> np.ndarray:
    """A row for each of the pool's distinct instructions, in the order in which they first appear."""
    texts = list(dict.fromkeys(pool.instructions))
    path = folder / "sentences.npy"
    parts = []
    if path.is_file():
        stored = np.load(path, allow_pickle=False)
        if len(stored) >= len(texts):
            return stored
        parts.append(stored)
        texts = texts[len(stored) :]
    parts.append(embed_sentences(texts, running.cache_dir, running.device))

    embeddings = np.vstack(parts)
    partial = folder / ".sentences.npy"
    np.save(partial, embeddings)
    partial.replace(path)
    return embeddings
