"""What every long job shares: progress, a fingerprint, worker threads, and optional extras."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from serrata.errors import InputError
from serrata.io.opening import compute_digest, is_path

type ProgressCallback = Callable[[str, int, int], None]
"""Called with the task's description, the completed count and the total count."""


def ignore_progress(task: str, done: int, total: int) -> None:
    """Do nothing; this is the default `ProgressCallback`."""


def compute_job_fingerprint(settings: object, inputs: Iterable[object]) -> str:
    """Hash `settings`, the path and status of each input file, and any input in memory."""
    digest = hashlib.sha256(ascii(settings).encode())
    for source in inputs:
        stamp = _get_file_stamp(Path(source)) if is_path(source) else compute_digest(source)
        digest.update(ascii(stamp).encode())
    return digest.hexdigest()


def _get_file_stamp(path: Path) -> tuple[str, object]:
    try:
        status = path.stat()
    except OSError as error:
        return str(path.absolute()), error.errno
    return str(path.absolute()), (status.st_size, status.st_mtime_ns, status.st_mode)


def resolve_worker_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"`jobs` is {jobs}; it must be 1 or more.", parameter="jobs", value=jobs)
    return jobs or os.process_cpu_count() or 1


@contextmanager
def disable_library_threads() -> Iterator[None]:
    """Disable OpenCV's threads, which compete with ours, and BLAS's, which spin after each call."""
    previous_count = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(previous_count)


@contextmanager
def open_thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool. Decoding, OpenCV and ONNX Runtime all release the GIL."""
    with disable_library_threads():
        pool = ThreadPoolExecutor(workers)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def iterate_as_completed[T](submitted: Iterable[Future[T]], buffer_size: int) -> Iterator[T]:
    """Yield results as they complete, with at most `buffer_size` futures left pending.

    No result waits for a slower one, so an interrupted job loses no finished work.
    """
    pending: list[Future[T]] = []

    def drain_until(pending_count: int) -> Iterator[T]:
        while len(pending) > pending_count:
            completed = wait(pending, return_when=FIRST_COMPLETED).done
            # Oldest first, so that the order is deterministic with one thread.
            for future in sorted(completed, key=pending.index):
                pending.remove(future)
                yield future.result()

    for future in submitted:
        pending.append(future)
        yield from drain_until(buffer_size)
    yield from drain_until(0)


def map_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], task: str, progress: ProgressCallback
) -> list[Result]:
    """Apply `work` to `items` on every core, and return the results in order."""
    workers = resolve_worker_count(None)
    results = []
    with open_thread_pool(workers) as pool:
        for result in pool.map(work, items, buffersize=2 * workers):
            results.append(result)
            progress(task, len(results), len(items))
    return results


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import in the block to an `InputError` that names the `extra` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}. In Serrata\'s directory, run: pip install ".[{extra}]"'
        ) from error
