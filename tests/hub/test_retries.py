"""Failed requests are repeated, and by only one party."""

from collections import Counter

import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.reading.opening import open_store
from tests.hub.datasets import dataset_files, published, subset
from tests.support.hub import Refusal

CLIENT_TRIES = 6


def test_rate_limits_and_dropped_connections_are_waited_out(hub, v2, tmp_path):
    faults = {
        "/commit/": [Refusal(429, **{"Retry-After": 77}), "drop after", Refusal(503)],
        "/large/": ["drop"],
        "/tag/": ["drop after"],
    }

    def fault(method, path):
        happening = next((queue.pop(0) for part, queue in faults.items() if part in path and queue), None)
        if isinstance(happening, Refusal):
            raise happening
        return happening

    hub.fault = fault
    folder = subset(v2, tmp_path / "out")
    commit = lerobot_sieve.push(folder, "me/new").commit
    assert not any(faults.values()) and 77 in hub.waits
    assert dataset_files(hub.repos["me/new"].files("v3.0")) == published(folder)
    writes = hub.count("POST", "")
    assert (lerobot_sieve.push(folder, "me/new").commit, hub.count("POST", "")) == (commit, writes)


@pytest.mark.parametrize("part", ["/tree/", "/preupload/", "/large/", "/commit/", "/refs"])
def test_a_request_is_repeated_by_the_client_or_by_us_but_not_by_both(hub, v2, tmp_path, part):
    def fail(method, path):
        if part in path:
            raise Refusal(503)

    hub.fault = fail
    with pytest.raises(SieveError, match="HTTP 503"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    tries = Counter(path for _, path in hub.requests if part in path)
    assert max(tries.values()) in (5, 6)


def test_the_cards_preupload_is_repeated_only_by_the_client(hub, v2, tmp_path):
    refused = []

    def fail_once_the_data_is_there(method, path):
        if "/preupload/" in path and hub.commit_sizes:
            refused.append(path)
            raise Refusal(503)

    hub.fault = fail_once_the_data_is_there
    with pytest.raises(SieveError, match="HTTP 503"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    assert len(refused) == CLIENT_TRIES


def test_a_xet_read_token_is_asked_for_again_only_by_the_client(hub, xet, source, monkeypatch):
    resolve = hub.get_resolve

    def resolve_to_xet(repo_id, repo, revision, name):
        content, headers = resolve(repo_id, repo, revision, name)
        route = f"{hub.url}/api/datasets/{repo_id}/xet-read-token/{revision}"
        return content, headers | {"X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": route}

    def refuse_tokens(method, path):
        if "xet-read-token" in path:
            raise Refusal(503)

    monkeypatch.setattr(hub, "get_resolve", resolve_to_xet)
    hub.fault = refuse_tokens
    with pytest.raises(SieveError, match="HTTP 503"):
        open_store("me/towels").path("README.md")
    assert hub.count("GET", "xet-read-token") == CLIENT_TRIES


def test_a_rate_limit_that_outlasts_the_client_is_waited_out(hub, xet, in_steps, v2, tmp_path):
    def limit_commits(method, path):
        if "/commit/" in path and hub.commit_sizes and sum(hub.waits) < 600:
            raise Refusal(429)

    hub.fault = limit_commits
    folder = subset(v2, tmp_path / "out")
    lerobot_sieve.push(folder, "me/new")
    assert dataset_files(hub.repos["me/new"].files("v3.0")) == published(folder)


def test_a_refused_xet_transfer_is_explained(hub, xet, in_steps, v2, tmp_path):
    def refuse(method, path):
        if "xet-write-token" in path:
            raise Refusal(403)

    hub.fault = refuse
    with pytest.raises(SieveError, match=r"me/new.*403"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")


def test_a_download_that_starts_with_a_server_error_is_repeated(hub, source):
    refusals = [Refusal(502)]

    def fail_once(method, path):
        if method == "GET" and "/resolve/" in path and refusals:
            raise refusals.pop()

    hub.fault = fail_once
    assert lerobot_sieve.select("me/towels", keep_episodes=2, method="shortest").episodes == [2, 3]
    assert not refusals
