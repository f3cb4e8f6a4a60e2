"""Run a batch's tasks, in threads or on a cluster, with a journal from which to resume."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from serrata.jobs import ProgressCallback, iterate_as_completed, open_thread_pool
from serrata.rop.screening.executors import ClusterExecutor, TaskExecutor
from serrata.rop.screening.results import VisitResult
from serrata.rop.screening.screener import VisitScreener
from serrata.rop.screening.visits import EyeVisit

JOURNAL_FILE = ".finished.jsonl"


def screen_visits(
    screener: VisitScreener,
    visits: Sequence[EyeVisit],
    executor: TaskExecutor,
    progress: ProgressCallback,
) -> list[VisitResult]:
    """Return the result of each of `visits`, in their order."""
    journal = screener.output.directory.register_file(JOURNAL_FILE) if screener.output else None
    results = {result.eye.files: result for result in _read_journal(journal)} if journal else {}
    pending = [visit for visit in visits if visit.files not in results]
    if isinstance(executor, ClusterExecutor):
        marker = [screener.output.directory.marker] if screener.output else []
        completed = executor.map_unordered(
            screener.screen_visit, pending, lambda visit: [*marker, *visit.paths]
        )
    else:
        completed = _screen_in_threads(screener, pending, executor.count)
    done_count, total_count = sum(map(len, results)), sum(len(visit.sources) for visit in visits)
    progress("Screening", done_count, total_count)
    with closing(completed):
        for result in completed:
            results[result.eye.files] = result
            if journal:
                with journal.open("a", encoding="utf-8") as file:
                    file.write("\n" + result.model_dump_json())  # The newline ends a partial line.
            done_count += len(result.images)
            progress("Screening", done_count, total_count)
    return [results[visit.files] for visit in visits]


def _screen_in_threads(
    screener: VisitScreener, visits: Iterable[EyeVisit], thread_count: int
) -> Generator[VisitResult]:
    """Yield results as they complete. Views are tasks too, so that one eye uses every core."""
    with open_thread_pool(thread_count) as pool:

        def submit_visit(visit: EyeVisit) -> Future[VisitResult]:
            # Tasks start in order, so the views that `screen_visit` waits for are already running.
            started = [pool.submit(screener.measure_source, s) for s in visit.sources[:-1]]
            return pool.submit(screener.screen_visit, visit, started)

        yield from iterate_as_completed(map(submit_visit, visits), buffer_size=2 * thread_count)


def _read_journal(journal: Path) -> Iterator[VisitResult]:
    """Yield the results that have no failure, whose cause may be what stopped the job."""
    with suppress(FileNotFoundError), journal.open("rb") as lines:
        for line in lines:
            with suppress(ValidationError):  # The eye of a partial line is screened again.
                result = VisitResult.model_validate_json(line)
                if not result.dicom_failure and all(i.status != "error" for i in result.images):
                    yield result
