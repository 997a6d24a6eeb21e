"""The only code that loads faiss. It runs as a script, in a process that `FaissIndex` starts.

Requests arrive pickled on standard input as (number, method, arguments), and are answered in any order on standard
output as (number, result, error).
"""

import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import faiss
import numpy as np

TRAINING_ROUNDS = 10  # Of k-means. benchmarks/speed/large_pool.py was measured with this many.


class Worker:
    """Holds one index."""

    index: faiss.Index

    def __init__(self, cores: int) -> None:
        self._cores = cores

    def create(self, width: int, description: str) -> None:
        self.index = faiss.index_factory(width, description)

    def load(self, path: Path) -> None:
        self.index = faiss.read_index(str(path))

    def save(self, path: Path) -> None:
        with path.open("wb") as file:  # Through Python, so that a full disk is an OSError.
            file.write(faiss.serialize_index(self.index).data)

    def size(self) -> int:
        return self.index.ntotal

    def train(self, poses: np.ndarray, probes: int) -> None:
        faiss.omp_set_num_threads(self._cores)
        assert isinstance(self.index, faiss.IndexIVF)
        self.index.cp.niter = TRAINING_ROUNDS
        self.index.nprobe = probes
        self.index.train(poses)

    def add(self, poses: np.ndarray, keys: np.ndarray) -> None:
        faiss.omp_set_num_threads(self._cores)
        self.index.add_with_ids(poses, keys)

    def search(self, poses: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        faiss.omp_set_num_threads(1)  # Searches already run side by side. This holds for the calling thread only.
        return self.index.search(poses, count)


class Replies:
    """Takes over standard output, since whatever faiss prints must not land among the replies."""

    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._sending = Lock()

    def send(self, reply: bytes) -> None:
        with self._sending:
            self._stream.write(reply)
            self._stream.flush()


def answer(worker: Worker, replies: Replies, request: tuple[int, str, tuple[object, ...]]) -> None:
    number, method, arguments = request
    try:
        result = getattr(worker, method)(*arguments)
        reply = pickle.dumps((number, result, None))
    except Exception as error:  # The parent raises it.
        reply = pickle.dumps((number, None, error))
    replies.send(reply)


def serve(cores: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    replies = Replies()
    worker = Worker(cores)
    threads = ThreadPoolExecutor(cores)
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)  # The parent is gone, so work in progress is not waited for.
        threads.submit(answer, worker, replies, request)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
