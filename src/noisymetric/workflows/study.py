"""What the studies share: choosing their trials, running them and writing the results."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisymetric.studies.outputs import Written, claim_folder, write_outputs
from noisymetric.studies.runner import Trial, run_trials


def split_words(given: Sequence[str]) -> list[str]:
    """The distinct words of a flag, whether commas or spaces parted them."""
    return list(dict.fromkeys(" ".join(given).replace(",", " ").lower().split()))


def pick(flag: str, given: Sequence[str], options: Collection[str]) -> list[str]:
    """The words of a flag, each of which must be one of ``options``."""
    words = split_words(given)
    if unknown := [word for word in words if word not in options]:
        raise ValueError(f"{flag} has no {unknown[0]!r}. Choose from {', '.join(options)}.")
    return words


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The flags that every ``bench`` command has."""

    output: Path | None
    quick: bool
    methods: Sequence[str]
    levels: Sequence[str]
    repeats: int | None
    seed: int
    jobs: int | None
    scheduler: str | None
    fresh: bool
    progress: Callable[[int, int], None]
    """It is told how many trials are done, and how many there are."""

    def chosen_levels(self, full: Sequence[int]) -> list[int]:
        """The levels of noise, in percent and ascending."""
        words = [word.removesuffix("%") for word in split_words(self.levels)]
        if bad := [word for word in words if not word.isdecimal() or int(word) > 99]:
            raise ValueError(
                f"--levels takes whole percentages from 0 to 99, such as 0,20,40; got {bad[0]!r}."
            )
        return sorted(set(map(int, words))) or ([full[0], full[-1]] if self.quick else list(full))

    def chosen_repeats(self, full: int, quick: int = 1) -> int:
        return self.repeats or (quick if self.quick else full)

    def folder(self, name: str) -> Path:
        """The folder for the results, made ready."""
        if self.jobs and self.scheduler:
            raise ValueError("Give --jobs or --scheduler, not both.")
        folder = self.output or Path("results", name)
        claim_folder(folder)
        return folder

    def run(
        self, trials: Sequence[Trial], folder: Path, skipped: dict[str, str], **settings: Any
    ) -> Written:
        """Run what is not finished, and write the results."""
        rows = run_trials(
            trials,
            folder,
            n_workers=self.jobs,
            scheduler=self.scheduler,
            fresh=self.fresh,
            progress=self.progress,
        )
        logging.getLogger(__name__).info("Writing tables and figures")
        return write_outputs(rows, folder, {**settings, "seed": self.seed}, skipped)
