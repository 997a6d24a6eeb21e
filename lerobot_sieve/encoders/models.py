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
    name: str
    revision: str
    local_folder: Path | None = None

    def folder(self, also: tuple[str, ...] = ()) -> Path:
        if self.local_folder:
            return self.local_folder
        from lerobot_sieve.dataset.stores.hub_files import download

        paths = [download(self.name, file, "model", self.revision) for file in (*WEIGHT_FILES, *also)]
        return paths[0].parent


def find_model(name: str) -> Model:
    folder = Path(name).expanduser()
    if folder.is_dir():
        if missing := [file for file in WEIGHT_FILES if not (folder / file).is_file()]:
            raise SieveError(f"--encoder.model: {folder} has no {missing[0]}. Give a folder made by save_pretrained.")
        revision = digest(*(file_stamp((folder / file).resolve()) for file in WEIGHT_FILES)).hex()
        return Model(folder.resolve().name, revision, folder.resolve())
    if name in PINNED_COMMITS:
        return Model(name, PINNED_COMMITS[name])
    from lerobot_sieve.dataset.stores.hub_files import download

    snapshot = download(name, "config.json", "model", "main").parent
    return Model(name, snapshot.name)
