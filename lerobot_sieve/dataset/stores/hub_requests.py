"""Explain what goes wrong at the Hub, and repeat the requests that its client does not repeat.

The client repeats file listings, transfers and the commits of `upload_folder`: call those within `explained`.
It sends everything else once, such as requests about a repo or its refs, and `create_commit`: call those `patiently`.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar, cast

from huggingface_hub import errors
from huggingface_hub.utils import httpx, parse_ratelimit_headers

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.text import one_line

Answer = TypeVar("Answer")

RATE_LIMITED = 429
SERVER_ERRORS = range(500, 600)
RETRIES = 4  # After 1, 2, 4 and 8 s, which are the client's own first waits.
# The limit on commits is counted by the hour, so when the Hub states no time these wait for two.
RATE_LIMIT_WAITS = 60
UNSTATED_WAIT_SECONDS = 120
LONGEST_WAIT_SECONDS = 3600  # Whatever the Hub states.
NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)


class HubUnreachable(SieveError):
    """The Hub gave no answer, so the cache may stand in for it."""

    def __init__(self, repo_id: str, reason: str, remedy: str) -> None:
        super().__init__(repo_id, reason, remedy)  # So that it can be pickled, with a store, for Ray's workers.
        self.repo_id = repo_id
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return f"Cannot reach the Hub for {self.repo_id}: {self.reason}. {self.remedy}"

    def not_cached(self, what: str, other_remedy: str = "") -> SieveError:
        """The error to raise when the cache cannot stand in after all."""
        message = f"The cache lacks {what} of {self.repo_id}, and {self.reason}. {self.remedy} {other_remedy}"
        return SieveError(message.strip())


@contextmanager
def explained(repo_id: str, unless: Callable[[BaseException], bool] | None = None) -> Iterator[None]:
    """Turn the client's errors into SieveError, which `patiently` takes as final.

    An error for which `unless` is true passes through, so that an enclosing `patiently` repeats the request.
    """
    try:
        yield
    except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:  # Transfers raise the built-in kinds.
        if unless is not None and unless(error):
            raise
        raise _explanation(repo_id, _underlying(error)) from error


def patiently(repo_id: str, request: Callable[[], Answer]) -> Answer:
    """Repeat `request`, which must be safe to repeat, through rate limits and brief failures."""
    failures = 0
    waits = 0
    with explained(repo_id):
        while True:
            try:
                return request()
            except httpx.HTTPError as error:
                if is_rate_limit(error) and waits < RATE_LIMIT_WAITS:
                    _wait_out_rate_limit(cast(errors.HfHubHTTPError, error))
                    waits += 1
                elif _is_transient(error) and failures < RETRIES:
                    time.sleep(2**failures)
                    failures += 1
                else:
                    raise


def is_rate_limit(error: BaseException) -> bool:
    return _status(error) == RATE_LIMITED


def is_server_error(error: BaseException) -> bool:
    return _status(error) in SERVER_ERRORS


def _status(error: BaseException) -> int:
    """Zero if there was no answer."""
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code
    return 0


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, NO_CONNECTION):  # A machine with no network should turn to its cache at once.
        return False
    return isinstance(error, httpx.TransportError) or is_server_error(error)


def _wait_out_rate_limit(error: errors.HfHubHTTPError) -> None:
    seconds = min(_seconds_to_wait(error.response.headers), LONGEST_WAIT_SECONDS)
    say(f"The Hub's rate limit was reached. Waiting {seconds} s.")
    time.sleep(seconds)


def _seconds_to_wait(headers: Mapping[str, str]) -> int:
    stated = headers.get("Retry-After", "")
    if stated.isdigit():
        return int(stated)
    limit = parse_ratelimit_headers(headers)
    if limit is not None and limit.remaining == 0:
        return limit.reset_in_seconds + 1  # It is given in whole seconds.
    return UNSTATED_WAIT_SECONDS


def _underlying(error: BaseException) -> BaseException:
    """The client wraps what goes wrong in an upload or a download."""
    while isinstance(error, RuntimeError | errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    return error


def _explanation(repo_id: str, error: BaseException) -> SieveError:
    if isinstance(error, errors.OfflineModeIsEnabled):
        return HubUnreachable(repo_id, "HF_HUB_OFFLINE is set", "Unset it, and run this again with a connection.")
    if isinstance(error, httpx.TransportError):
        return HubUnreachable(repo_id, "the connection to the Hub failed", "Check it, and run this again.")
    if is_server_error(error):
        return HubUnreachable(repo_id, f"the Hub is failing (HTTP {_status(error)})", "Run this again later.")
    if isinstance(error, errors.HfHubHTTPError):
        return SieveError(_refusal(repo_id, error))
    if isinstance(error, errors.HFValidationError):
        return SieveError(f"{repo_id!r} is neither a folder nor a Hub id such as me/towels.")
    reason = one_line(error)
    return SieveError(f"The Hub's client failed on {repo_id} ({reason}). Once that is put right, run this again.")


def _refusal(repo_id: str, error: errors.HfHubHTTPError) -> str:
    if isinstance(error, errors.GatedRepoError):  # It is a kind of RepositoryNotFoundError, so it comes first.
        return (
            f"{repo_id} is gated. Ask for access on its page on the Hub, "
            "and run `hf auth login` with a token of that account that may read gated repos."
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"Cannot find {repo_id} on the Hub. Check the name, or run `hf auth login` if it is private."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repo_id} has no such revision. Check --revision."
    status = _status(error)
    refused = f"The Hub refused a request for {repo_id}"
    if status in (401, 403):
        return f"{refused} (HTTP {status}). Run `hf auth login` with a token that allows it."
    return f"{refused} (HTTP {status}: {error.server_message or 'no reason given'})."
