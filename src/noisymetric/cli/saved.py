"""What transform, predict and search share: a saved model, files read for it, and the answer."""

import io
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisymetric.cli.console import end_progress
from noisymetric.cli.methods import check_device, on_device
from noisymetric.cli.options import Reading, check_outputs, check_suffix
from noisymetric.cli.summary import Summary

if TYPE_CHECKING:
    from noisymetric.io.dataset import Dataset


@dataclass(frozen=True)
class SavedModel:
    """A model that takes plain arrays, and the columns that it was fitted on."""

    path: Path
    estimator: Any
    metric: Any
    columns: list[str] | int
    device: str | None

    @classmethod
    def open(cls, path: Path, device: str | None) -> "SavedModel":
        from noisymetric.io.formats import check_readable
        from noisymetric.learners.persistence import load

        check_readable(path)
        estimator = load(path)
        metric = getattr(estimator, "metric_", estimator)
        check_device(device, metric)
        names = getattr(estimator, "feature_names_in_", None)
        # The reader matches the names, so the estimators need not ask for a DataFrame.
        for part in (estimator, metric):
            vars(part).pop("feature_names_in_", None)
        columns = int(estimator.n_features_in_) if names is None else names.tolist()
        return cls(path, estimator, metric, columns, device)

    @property
    def embeds(self) -> bool:
        return hasattr(self.metric, "transform")

    def check_embeds(self) -> None:
        if not self.embeds:
            raise ValueError(
                f"{self.path} holds {type(self.metric).__name__}, which scores pairs and has no "
                "embedding. It serves search; for this command, fit another method."
            )

    def read(self, path: Path, reading: Reading) -> "Dataset":
        """A file's features in the model's order. Gaps take the training data's medians."""
        medians = getattr(self.estimator, "feature_medians_", None)
        if reading.missing == "median" and medians is None:
            raise ValueError(
                f"{self.path} was not made by 'noisymetric fit', so it holds no medians. Use "
                "--missing drop."
            )
        return reading.read(path, model_columns=self.columns, medians=medians)

    def embed(self, X: Any) -> Any:
        """Rows in the learned space, on the device if there is one."""
        from noisymetric.core.arrays import to_numpy

        E = self.metric.transform(on_device(X, self.device))
        return to_numpy(E) if self.device is None else E


def check_answer(
    output: Path | None, suffixes: tuple[str, ...], inputs: list[Path], as_json: bool
) -> None:
    """Refuse, before any work, a place that the answer cannot go to."""
    if output is None and as_json:
        raise ValueError("--json prints the summary, so the table needs a file: add -o FILE.")
    check_outputs([output], inputs)
    check_suffix(output, suffixes)


def answer(table: Any, output: Path | None, what: str, summary: Summary, as_json: bool) -> None:
    """Write ``table`` and print the summary; without an ``output``, print the table alone."""
    from noisymetric.io.write import write_csv, write_table

    if output is None:
        end_progress()
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")
        write_csv(table, sys.stdout)
        return
    write_table(table, output)
    summary.add_output(output, what)
    summary.show(as_json)
