"""A dataset on the Hugging Face Hub, pinned to one commit and downloaded file by file as steps need it."""

from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import HfApi, constants, hf_hub_download
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import disable_progress_bars

from lerobot_sieve.progress import track
from lerobot_sieve.sources.hub_requests import patiently
from lerobot_sieve.sources.store import Origin, Store, check_name
from lerobot_sieve.threads import thread_map

VERSION_TAGS = ("v3.0", "v2.1", "v2.0")
PARALLEL_DOWNLOADS = 8


class HubStore(Store):
    is_remote = True

    def __init__(self, repo_id: str, revision: str | None) -> None:
        api = HfApi()
        if revision is None:  # lerobot loads the version tag rather than main, so that is what users train on.
            refs = patiently(repo_id, lambda: api.list_repo_refs(repo_id, repo_type="dataset"))
            named = {ref.name for ref in (*refs.tags, *refs.branches)}
            revision = next((tag for tag in VERSION_TAGS if tag in named), "main")
        info = patiently(repo_id, lambda: api.dataset_info(repo_id, revision=revision))
        listing = patiently(repo_id, lambda: api.list_repo_files(repo_id, repo_type="dataset", revision=info.sha))
        self.repo_id = repo_id
        snapshots = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo_id, repo_type="dataset"), "snapshots")
        origin = Origin(repo_id, repo_id, info.sha, is_public=not (info.private or info.gated))
        super().__init__(snapshots / check_name(str(info.sha)), origin)
        self.names = frozenset(name for name in listing if "/." not in f"/{name}")

    def fetch(self, names: Iterable[str]) -> None:
        absent = sorted({name for name in names if self._is_absent(name)})
        for _ in track(thread_map(self._download, absent, PARALLEL_DOWNLOADS), "Downloading", len(absent)):
            pass

    def path(self, name: str) -> Path:
        if self._is_absent(name):
            self._download(name)
        return super().path(name)

    def _is_absent(self, name: str) -> bool:
        return name in self.names and not (self.root / check_name(name)).exists()

    def _download(self, name: str) -> None:
        disable_progress_bars("huggingface_hub.http_get")
        disable_progress_bars("huggingface_hub.xet_get")
        patiently(
            self.repo_id, lambda: hf_hub_download(self.repo_id, name, repo_type="dataset", revision=self.origin.commit)
        )


def download_model(repo_id: str, commit: str, files: list[str]) -> Path:
    return Path(
        patiently(repo_id, lambda: [hf_hub_download(repo_id, name, revision=commit) for name in files])[0]
    ).parent


def model_commit(repo_id: str) -> str:
    return Path(patiently(repo_id, lambda: hf_hub_download(repo_id, "config.json"))).parent.name
