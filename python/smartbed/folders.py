"""Analysing many recordings on every core, with the results in their order."""

import pickle
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from smartbed.job import Analyser, Job, TakePoses
from smartbed.outcome import Outcome
from smartbed_ingest.recordings import open_recording


def analyse_files(
    paths: Sequence[Path],
    job: Job,
    take: TakePoses | None,
    jobs: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Generator[Outcome, None, None]:
    """Each recording's outcome, after its poses. `advance` is told how many are done."""
    if len(paths) > 1 and jobs != 1:
        yield from _in_parallel(paths, job, take, jobs, advance)
        return
    analyser = Analyser(job, may_fork=jobs != 1)
    for done, path in enumerate(paths):
        opening = open_recording(path, job.options)
        yield analyser.analyse(str(path), opening, take, lambda share: advance(done + share))  # noqa: B023


def _in_parallel(
    paths: Sequence[Path],
    job: Job,
    take: TakePoses | None,
    jobs: int | None,
    advance: Callable[[float], None],
) -> Generator[Outcome, None, None]:
    # Unlike multiprocessing, loky neither forks our threads nor runs the caller's script again.
    import loky

    with ExitStack() as stack:
        # Poses wait on disk for their turn, so that no worker is held up and memory stays flat.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="smartbed-")))
        spools = [folder / str(number) if take else None for number in range(len(paths))]
        workers = min(jobs or loky.cpu_count(), len(paths))
        pool = loky.ProcessPoolExecutor(workers, env={"OPENBLAS_NUM_THREADS": "1"})
        stack.callback(pool.shutdown, kill_workers=True)
        outcomes = pool.map(_analyse_file, [job] * len(paths), paths, spools)
        for done, (outcome, spool) in enumerate(zip(outcomes, spools, strict=True), 1):
            if spool and take:
                with spool.open("rb") as file:
                    while file.peek(1):
                        take(*pickle.load(file))
                spool.unlink()
            advance(done)
            yield outcome
        pool.shutdown()


_analyser_for = cache(Analyser)


def _analyse_file(job: Job, path: Path, spool: Path | None) -> Outcome:
    analyser, opening = _analyser_for(job), open_recording(path, job.options)
    if spool is None:
        return analyser.analyse(str(path), opening, None)
    with spool.open("wb") as file:
        return analyser.analyse(str(path), opening, lambda *poses: pickle.dump(poses, file))
