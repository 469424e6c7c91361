"""Running jobs on this machine's cores or on a Dask cluster, with one BLAS thread each."""

import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import joblib
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from noisymetric.studies.journal import Outcome
from noisymetric.studies.methods import Entry

CONNECT_SECONDS = 10

Finished = Generator[tuple[int, list[Outcome]], None, None]
"""The position of each job, as it finishes, with an outcome for each of its methods."""


@dataclass(frozen=True)
class Job:
    """Methods to try on one setting. ``prepare(data, *setting)`` returns the trial of a method."""

    prepare: Callable[..., Callable[[Entry], Outcome]]
    setting: tuple[Any, ...]
    entries: tuple[Entry, ...]


def failure(error: BaseException) -> Outcome:
    """The outcome of a trial that raised ``error``."""
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())}"}


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def work(position: int, job: Job, data: Any) -> tuple[int, list[Outcome]]:
    """Run a job. A method that fails gives an error in place of scores, and the others go on."""
    outcomes, trial = [], None
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # Trials count the fits that did not converge, and the report gives their share.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Heavy noise is planted on purpose, and the score shows what it did.
        warnings.filterwarnings("ignore", "The features say too little")
        for entry in job.entries:
            try:
                trial = trial or job.prepare(data, *job.setting)
                outcomes.append(trial(entry))
            except Exception as error:
                outcomes.append(failure(error))
    return position, outcomes


def run_here(jobs: Sequence[tuple[Job, Any]], n_workers: int | None) -> Finished:
    """Run jobs, each with its data, in ``n_workers`` processes: by default one per core."""
    n_workers = min(n_workers or joblib.cpu_count(), len(jobs))
    pool = joblib.Parallel(n_workers, return_as="generator_unordered", batch_size=1)
    results = pool(joblib.delayed(work)(i, job, data) for i, (job, data) in enumerate(jobs))
    try:
        for result in results:  # noqa: UP028 (yield from would close it outside the filter below)
            yield result
    except BrokenExecutor as error:
        raise OSError(
            "A worker was killed, perhaps for lack of memory. Finished trials are kept: run the "
            "command again, with fewer --jobs if need be."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


def _hold(data: Any) -> Any:
    return data


def run_on_cluster(jobs: Sequence[tuple[Job, Any]], address: str) -> Finished:
    """Run jobs on the Dask cluster at ``address``. Those of a worker that dies are run again."""
    try:
        import distributed
    except ImportError as error:
        raise ValueError("--scheduler needs Dask: pip install 'noisymetric[dask]'.") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}.") from error
    with client:
        # Data goes as a task, once. Scattered data would be lost with the worker that held it.
        distinct = {id(data): data for _, data in jobs}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = {key: client.submit(_hold, data, pure=False) for key, data in distinct.items()}
        positions = {
            client.submit(work, i, job, held[id(data)], pure=False): i
            for i, (job, data) in enumerate(jobs)
        }
        for future in distributed.as_completed(positions, loop=client.loop):
            position = positions.pop(future)
            try:
                yield future.result()
            except Exception as error:
                if future.cancelled() or client.status != "running":
                    raise OSError(
                        f"Lost the Dask scheduler at {address}. Finished trials are kept: run the "
                        "command again."
                    ) from error
                yield position, [failure(error)] * len(jobs[position][0].entries)
            # A finished job that is still held would be run again if its worker died.
            future.release()
