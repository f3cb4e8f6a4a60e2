"""Task executors: local threads, or a Dask cluster that shares the file system."""

import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from serrata.errors import InputError
from serrata.jobs import iterate_as_completed, open_thread_pool, require_extra

if TYPE_CHECKING:
    from distributed import Client

CONNECT_TIMEOUT_SECONDS = 30
_TASKS_PER_THREAD = 3


@dataclass(frozen=True)
class ThreadExecutor:
    count: int

    def map_unordered[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        get_paths: Callable[[Item], Sequence[Path]],
    ) -> Generator[Result]:
        with open_thread_pool(self.count) as pool:
            yield from iterate_as_completed(
                (pool.submit(function, item) for item in items), 2 * self.count
            )


@dataclass(frozen=True)
class ClusterExecutor:
    client: Client

    def map_unordered[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        get_paths: Callable[[Item], Sequence[Path]],
    ) -> Generator[Result]:
        """Yield results as they complete, with only a few tasks per thread pending.

        A task whose worker dies runs again elsewhere, so `function` must be idempotent.
        `get_paths` returns the files that an item's worker must be able to see.
        """
        from distributed import as_completed

        # Unlike scattered data, the result of a task is recomputed if its workers are lost.
        shared = self.client.submit(pickle.loads, pickle.dumps(function), pure=False)
        pending = as_completed(loop=self.client.loop)
        try:
            for item in items:
                paths = [*filter(os.path.exists, get_paths(item))]
                pending.add(
                    self.client.submit(_run_task, shared, item, paths, _get_version(), pure=False)
                )
                thread_count = sum(self.client.nthreads().values())
                while pending.count() > _TASKS_PER_THREAD * thread_count:
                    yield next(pending).result()
            yield from (future.result() for future in pending)
        except InputError:
            raise
        except Exception as error:  # Dask raises a worker's error as it is.
            raise InputError(
                f"The cluster stopped the job ({type(error).__name__}: {error}). Check that its "
                "scheduler and workers run, with Serrata installed; the same command then resumes."
            ) from error


type TaskExecutor = ThreadExecutor | ClusterExecutor


@contextmanager
def connect_to_cluster(address: str) -> Iterator[ClusterExecutor]:
    with require_extra("cluster"):
        from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://scheduler:8786.",
            parameter="cluster",
            value=address,
        ) from error
    with client:
        try:
            client.wait_for_workers(1, CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The cluster has no workers. Run: dask worker {address}",
                parameter="cluster",
                value=address,
            ) from None
        yield ClusterExecutor(client)


def _run_task[Item, Result](
    function: Callable[[Item], Result], item: Item, paths: Sequence[Path], expected_version: str
) -> Result:
    if _get_version() != expected_version:
        raise InputError(
            f"A worker has Serrata {_get_version()}, and this machine has {expected_version}."
        )
    # Otherwise valid photographs would be reported missing, or results left on a worker's disk.
    for path in paths:
        if not path.exists():
            raise InputError(
                f"A worker cannot see {path}. Every machine needs the photographs and `out` at "
                "the same paths.",
                path=path,
            )
    cv2.setNumThreads(0)  # Its own threads would only compete with the worker's.
    return function(item)


@cache
def _get_version() -> str:
    return version("serrata")
