"""A faiss index that lives in a process of its own.

On macOS faiss and torch each bring an OpenMP runtime, and a process that loads both crashes. The caller may load torch
at any time, so faiss is never loaded here. The worker is a plain subprocess: multiprocessing would either inherit
torch or run the caller's script again.
"""

import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.threads import CORES

WORKER = Path(__file__).with_name("faiss_worker.py")
PIPE_BYTES = 2**20  # The most that Linux allows by default. It holds the neighbours of one batch of queries.
STOPPED = "The process that searches the pool has stopped. Check the free memory and faiss-cpu, then run this again."


class FaissIndex:
    """Any number of threads may search at once. The process ends when the index is dropped."""

    def __init__(self) -> None:
        self._worker = _WorkerProcess()
        weakref.finalize(self, self._worker.stop)

    def __len__(self) -> int:
        return self._worker.call("size")

    def create(self, width: int, description: str) -> None:
        """`description` is for `faiss.index_factory`."""
        self._worker.call("create", width, description)

    def load(self, path: Path) -> None:
        self._worker.call("load", path.absolute())

    def save(self, path: Path) -> None:
        self._worker.call("save", path.absolute())

    def train(self, poses: np.ndarray, probes: int) -> None:
        """Place an inverted index's lists. A search will look into `probes` of them."""
        self._worker.call("train", poses, probes)

    def add(self, poses: np.ndarray, keys: np.ndarray) -> None:
        self._worker.call("add", poses, keys)

    def search(self, poses: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and keys, (poses, count) each."""
        return self._worker.call("search", poses, count)


class _WorkerProcess:
    """Each request has a number. One thread reads all the replies, and hands each to the caller that waits for it."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", str(WORKER), str(CORES)]  # -P keeps this folder's modules off its path.
        import_path = os.pathsep.join(map(str, sys.path))
        environment = os.environ | {"PYTHONPATH": import_path}
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, pipesize=PIPE_BYTES
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._numbers = count()
        self._waiting: dict[int, Future[Any]] = {}
        self._sending = Lock()
        Thread(target=self._deliver_replies, daemon=True).start()

    def call(self, method: str, *arguments: object) -> Any:
        """Run a method of the worker's `Worker`, and give its result or raise its error."""
        reply: Future[Any] = Future()
        with self._sending:
            if self._requests.closed:
                raise SieveError(STOPPED)
            number = next(self._numbers)
            self._waiting[number] = reply
            try:
                pickle.dump((number, method, arguments), self._requests, pickle.HIGHEST_PROTOCOL)
                self._requests.flush()
            except OSError as error:
                raise SieveError(STOPPED) from error
        return reply.result()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _deliver_replies(self) -> None:
        try:
            with self._replies, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._deliver_next_reply()
        finally:
            self._fail_unanswered()

    def _deliver_next_reply(self) -> None:
        number, result, error = pickle.load(self._replies)
        reply = self._waiting.pop(number)
        if error is None:
            reply.set_result(result)
        else:
            reply.set_exception(error)

    def _fail_unanswered(self) -> None:
        with self._sending:
            with suppress(OSError):
                self._requests.close()
            for reply in self._waiting.values():
                reply.set_exception(SieveError(STOPPED))
