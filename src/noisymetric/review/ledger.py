"""The decisions of a review, which are on the disk before anyone is told that they are made."""

from pathlib import Path

from noisymetric.columns.cells import quote
from noisymetric.decisions.file import Decision, Decisions, read_decisions, write_decisions
from noisymetric.decisions.matching import Cases, match, names_by_id


class Ledger:
    """The file is the truth. If another program has changed it, it is read again before a write."""

    def __init__(self, path: Path, cases: Cases, id_name: str | None, encoding: str) -> None:
        self.path, self.cases, self._id_name, self._encoding = path, cases, id_name, encoding
        self.decided: dict[int, Decision] = {}
        """By case, oldest first. It is replaced and never changed, so any thread may read it."""
        self._stamp: tuple[int, ...] | None = None
        self.refresh()

    def _current_stamp(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def refresh(self) -> None:
        """A file that has vanished is written again with the next decision."""
        if (stamp := self._current_stamp()) in (None, self._stamp):
            return
        read = names_by_id(read_decisions(self.path, self._encoding), self._id_name)
        if read.other_columns:
            raise ValueError(
                f"{self.path} has columns that a review would not keep: "
                f"{quote(read.other_columns)}. Use a copy without them."
            )
        self.decided, self._stamp = match(read, self.cases), stamp

    def put(self, at: int, decision: Decision | None) -> None:
        """None takes the decision back."""
        decided = {other: one for other, one in self.decided.items() if other != at}
        if decision is not None:
            decided[at] = decision
        write_decisions(Decisions(self.cases.headings, list(decided.values())), self.path)
        self.decided, self._stamp = decided, self._current_stamp()
