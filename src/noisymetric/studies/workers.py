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

from noisymetric.studies.methods import Entry

CONNECT_SECONDS = 10

Outcome = dict[str, Any]
"""The scores of a trial, or its ``error``."""
Finished = Generator[dict[str, Outcome], None, None]
"""The outcomes of each job as it finishes, by the keys of their trials."""
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Job:
    """Methods to try on one setting. ``prepare(data, *setting)`` returns the trial of a method."""

    prepare: Callable[..., Callable[[Entry], Outcome]]
    setting: tuple[Any, ...]
    entries: dict[str, Entry]
    """By the keys of their trials."""


def failure(error: BaseException) -> Outcome:
    """The outcome of a trial that raised ``error``."""
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())}"}


def work(job: Job, data: Any) -> dict[str, Outcome]:
    """Run a job. A method that fails gives an error in place of scores, and the others go on."""
    outcomes, trial = {}, None
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # Trials count the fits that did not converge, and the report gives their share.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Heavy noise is planted on purpose, and the score shows what it did.
        warnings.filterwarnings("ignore", "The features say too little")
        for key, entry in job.entries.items():
            try:
                trial = trial or job.prepare(data, *job.setting)
                outcomes[key] = trial(entry)
            except Exception as error:  # the report names it, and the next run tries again
                outcomes[key] = failure(error)
    return outcomes


def run_here(jobs: Sequence[tuple[Job, Any]], n_workers: int | None) -> Finished:
    """Run jobs, each with its data, in ``n_workers`` processes: by default one per core."""
    n_workers = min(n_workers or joblib.cpu_count(), len(jobs))
    pool = joblib.Parallel(n_workers, return_as="generator_unordered", batch_size=1)
    results = pool(joblib.delayed(work)(job, data) for job, data in jobs)
    try:
        for result in results:  # noqa: UP028 (yield from would close it outside the filter below)
            yield result
    except BrokenExecutor as error:
        raise OSError(
            "A worker was killed, perhaps for lack of memory. Finished trials are kept: run the "
            "command again, with fewer --jobs if need be."
        ) from error
    finally:
        # joblib warns of the jobs that an interruption cancels.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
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
        running = {client.submit(work, job, held[id(data)], pure=False): job for job, data in jobs}
        for future in distributed.as_completed(running, loop=client.loop):
            job = running.pop(future)
            try:
                yield future.result()
            except Exception as error:
                if future.cancelled() or client.status != "running":
                    raise OSError(
                        f"Lost the Dask scheduler at {address}. Finished trials are kept: run the "
                        "command again."
                    ) from error
                yield dict.fromkeys(job.entries, failure(error))
            # A finished job that is still held would be run again if its worker died.
            future.release()
