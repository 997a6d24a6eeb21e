"""Wait out what passes at the Hub, and explain what does not."""

import time
from collections.abc import Callable
from typing import TypeVar

from huggingface_hub import errors
from huggingface_hub.utils import httpx
from huggingface_hub.utils._http import parse_ratelimit_headers

from lerobot_sieve.errors import SieveError
from lerobot_sieve.progress import say

T = TypeVar("T")
RETRIES, RATE_LIMIT_WAITS = 4, 60
FIRST_WAIT_SECONDS, UNSTATED_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 120, 3600


def patiently(repo_id: str, request: Callable[[], T]) -> T:
    """`request` must be safe to repeat."""
    failures = waits = 0
    while True:
        try:
            return request()
        except (
            errors.HfHubHTTPError,
            httpx.HTTPError,
            errors.LocalEntryNotFoundError,
            errors.OfflineModeIsEnabled,
            errors.HFValidationError,
            RuntimeError,
        ) as raised:
            error = _underlying(raised)
            response = getattr(error, "response", None)
            status = 0 if response is None else response.status_code
            if status == 429 and response is not None and waits < RATE_LIMIT_WAITS:
                waits, seconds = waits + 1, _seconds_to_wait(response)
                say(f"The Hub's rate limit was reached. Waiting {seconds} s.")
                time.sleep(seconds)
            elif failures < RETRIES and (
                status >= 500 or (isinstance(error, httpx.TransportError) and not isinstance(error, httpx.ConnectError))
            ):
                time.sleep(FIRST_WAIT_SECONDS * 2**failures)
                failures += 1
            elif isinstance(error, RuntimeError):
                raise
            else:
                raise SieveError(_explanation(repo_id, error, status)) from raised


def _underlying(error: BaseException) -> BaseException:
    """The client wraps what goes wrong in an upload or a download."""
    while isinstance(error, RuntimeError | errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    return error


def _seconds_to_wait(response: httpx.Response) -> int:
    limit, stated = parse_ratelimit_headers(response.headers), response.headers.get("Retry-After", "")
    is_spent = limit is not None and limit.remaining == 0
    return min(
        int(stated)
        if stated.isdigit()
        else limit.reset_in_seconds + 1
        if limit and is_spent
        else UNSTATED_WAIT_SECONDS,
        LONGEST_WAIT_SECONDS,
    )


def _explanation(repo_id: str, error: BaseException, status: int) -> str:
    if isinstance(error, errors.HFValidationError):
        return f"{repo_id!r} is neither a folder nor a Hub id such as me/towels."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repo_id} has no such revision. Check --revision."
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"Cannot find or open {repo_id} on the Hub. Check the name, or run `hf auth login`."
    if status in (401, 403):
        return (
            f"The Hub refused a request for {repo_id} (HTTP {status}). Run `hf auth login` with a token that allows it."
        )
    if status:
        reason = getattr(error, "server_message", None) or "no reason given"
        return f"The Hub refused a request for {repo_id} (HTTP {status}: {reason})."
    return f"Cannot reach the Hub for {repo_id}. Check the connection, and run this again."
