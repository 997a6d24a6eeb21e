"""Name a model's exact weights without loading them, so that a cached run needs neither torch nor the network."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.encoders.settings import VJEPA
from lerobot_sieve.support.cache import digest, file_stamp
from lerobot_sieve.support.errors import SieveError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PINNED_COMMITS = {
    VJEPA: "b3c1679b7c34d3255ef3547f27c7b226aefab26f",
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
WEIGHT_FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Model:
    name: str  # A Hub id, or the last part of a folder's path.
    revision: str  # A commit, or a digest of the stamps of a folder's files.
    local_folder: Path | None = None

    def folder(self, also: tuple[str, ...] = ()) -> Path:
        """Where the weights are, and the files named in `also`. They are downloaded if need be."""
        if self.local_folder:
            return self.local_folder
        paths = [_download(self.name, file, self.revision) for file in (*WEIGHT_FILES, *also)]
        return paths[0].parent


def find_model(name: str) -> Model:
    """`name` is a folder or a Hub id."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _local_model(folder)
    if name in PINNED_COMMITS:
        return Model(name=name, revision=PINNED_COMMITS[name])
    snapshot = _download(name, "config.json", "main").parent  # The Hub client names this folder for its commit.
    return Model(name=name, revision=snapshot.name)


def _local_model(folder: Path) -> Model:
    for file in WEIGHT_FILES:
        if not (folder / file).is_file():
            raise SieveError(f"--encoder.model: {folder} has no {file}. Give a folder made by save_pretrained.")
    stamps = [file_stamp((folder / file).resolve()) for file in WEIGHT_FILES]
    resolved = folder.resolve()
    return Model(name=resolved.name, revision=digest(*stamps).hex(), local_folder=resolved)


def _download(name: str, file: str, revision: str) -> Path:
    from lerobot_sieve.dataset.stores.hub_files import download

    return download(name, file, "model", revision)
