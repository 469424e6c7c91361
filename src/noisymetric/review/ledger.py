"""The decisions of a review, which are on the disk before anyone is told that they are made."""

import csv
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from noisymetric.core.files import atomic_path
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import (
    CHANGE,
    COLUMNS,
    KEEP,
    Decision,
    Layout,
    column_names,
    plain,
    read_decisions,
    read_lines,
)
from noisymetric.decisions.matching import Located, Matcher
from noisymetric.decisions.standing import Decided
from noisymetric.io.formats.formulas import defuse

WAIT_SECONDS = 30


class Ledger:
    """The file is the truth, and any number of threads and processes may share it. A line is
    matched to its case once, so a change costs little more than reading and writing the file."""

    def __init__(
        self,
        path: Path,
        cases: Cases,
        id_name: str | None,
        encoding: str,
        others: Sequence[Path] = (),
    ) -> None:
        """``others`` are further files of decisions, which are read once and never written."""
        self.path, self.cases, self._id_name, self._encoding = path, cases, id_name, encoding
        self._matcher, real = Matcher(cases), path.resolve()
        self._thread_lock = threading.RLock()
        self._file_lock = FileLock(real.with_name(f".{real.name}.lock"), WAIT_SECONDS, 0o666)
        if len(cases.rows):
            cases.content(0)  # now, before the table can change, and not at a key press
        read = (one for other in others for one in read_decisions(other, encoding, id_name).entries)
        self._others = [*map(self._matcher.locate, read)]
        self._located: dict[tuple[str, ...], Located | None] = {}
        self._bytes: bytes | None = None
        self._header: list[str] = []
        self.decided: Decided = {}
        """It is replaced and never changed, so any thread may read it."""
        self._take([], ",")
        self.refresh()

    def _take(self, lines: list[list[str]], separator: str) -> None:
        """Hold ``lines`` for the file's. If they do not fit the table, nothing changes."""
        start = next((at for at, line in enumerate(lines) if any(plain(line))), None)
        header = column_names(self.cases.headings) if start is None else plain(lines[start])
        body = [] if start is None else lines[start + 1 :]
        layout = Layout.of(str(self.path), header, self._id_name)
        known = self._located if header == self._header else {}
        new: dict[tuple[str, ...], tuple[str, list[str]]] = {}
        for number, line in enumerate(map(tuple, body), (start or 0) + 2):
            if line not in known:
                new.setdefault(line, (f"row {number}", plain(line)))
        for line, read in zip(new, layout.decisions(str(self.path), new.values()), strict=True):
            known[line] = None if read is None else self._matcher.locate(read)
        located = {line: known[line] for line in map(tuple, body)}
        own = {at: one for at, line in enumerate(body) if (one := located[tuple(line)])}
        settled = self._matcher.settle([*self._others, *own.values()])
        self.decided = self._matcher.gather(settled)
        self._made = dict(zip(own, settled[len(self._others) :], strict=True))
        self._header, self._layout, self._located = header, layout, located
        self._body, self._separator = body, separator

    def _has_changed(self) -> bool:
        """A file that has vanished is written again with the next decision."""
        try:
            return self.path.read_bytes() != self._bytes
        except FileNotFoundError:
            return False

    def refresh(self) -> None:
        if self._has_changed():
            with self.locked():
                pass

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nobody else writes within the block, and `decided` is as the file has it."""
        with self._thread_lock:
            if self._file_lock.is_locked:
                yield
                return
            try:
                self._file_lock.acquire(poll_interval=0.005)
            except Timeout:
                raise TimeoutError(f"Another review has kept {self.path} locked.") from None
            try:
                if self._has_changed():
                    held = self.path.read_bytes()
                    self._take(*read_lines(self.path, self._encoding))
                    self._bytes = held
                yield
            finally:
                # Whoever waits on a deleted lock file makes a new one.
                with suppress(OSError):
                    Path(self._file_lock.lock_file).unlink()
                self._file_lock.release()

    def put(self, at: int, reviewer: str, decision: Decision | None) -> None:
        """None takes the reviewer's decision back. Other lines stay as they were typed, but one
        without a fingerprint gains it."""
        with self.locked():
            layout = self._layout
            # Cells beyond the last heading keep their place.
            width = max([len(self._header), *map(len, self._body)])
            header = self._header + [""] * (width - len(self._header))
            # With a new 'row' or 'source', an older file's ids would be read otherwise.
            header += [name for name in COLUMNS if name not in (*layout.places, "row", "source")]
            places = Layout.of(str(self.path), header, self._id_name).places

            def filled(line: list[str], cells: dict[int, str]) -> list[str]:
                line = line + [""] * (len(header) - len(line))
                return [defuse(cells[j]) if j in cells else old for j, old in enumerate(line)]

            def completed(line: list[str], made: Decision) -> dict[int, str]:
                """Only a line without a fingerprint may say "change" for a label that stays."""
                read = cast(Located, self._located[tuple(line)]).read
                stays = read.action == CHANGE and self.cases.spelled(read.given) == made.corrected
                return {places["content"]: made.content} | (
                    {places["decision"]: KEEP} if stays else {}
                )

            cells = dict.fromkeys(COLUMNS, "") if decision is None else decision.cells()
            new = {places[name]: text for name, text in cells.items() if name in places}
            if decision is not None:
                new |= dict(zip(layout.names, decision.names, strict=False))
            lines, written = [header], decision is None
            for number, line in enumerate(self._body):
                case, made = self._made.get(number) or (None, None)
                if made is None:
                    lines.append(line)
                elif (case, made.reviewer) != (at, reviewer):
                    content = places["content"]
                    has_one = not made.content or any(line[content : content + 1])
                    lines.append(line if has_one else filled(line, completed(line, made)))
                elif not written:
                    lines.append(filled(line, new))
                    written = True
                elif any(c for j, c in enumerate(line) if j not in (*layout.names, *new)):
                    taken_back = {places["decision"]: "", places["corrected"]: ""}
                    lines.append(filled(line, taken_back))
            self._write(lines + [filled([], new)] * (not written))

    def _write(self, lines: list[list[str]]) -> None:
        before = vars(self).copy()
        try:
            self._take(lines, self._separator)
            with atomic_path(self.path) as temporary:
                with temporary.open("w", encoding="utf-8-sig", newline="") as file:
                    writer = csv.writer(file, delimiter=self._separator, lineterminator="\n")
                    writer.writerows([[*map(defuse, lines[0])], *lines[1:]])
                self._bytes = temporary.read_bytes()
        except BaseException:
            vars(self).update(before)
            raise
