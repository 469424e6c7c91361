"""Finding the row that each decision is about, or saying why that cannot be done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from noisymetric.columns.cells import quote
from noisymetric.core.warn import warn
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import CHANGE, KEEP, MODEL, PAIR, REMOVE, Decision, Decisions
from noisymetric.decisions.fingerprints import NotFoundError, copies_in
from noisymetric.decisions.standing import Decided
from noisymetric.wording import count


def _described(one: Decision) -> str:
    if len(one.names) == 2:
        return f"the pair of {one.names[0]!r} and {one.names[1]!r}"
    if one.names:
        return f"the id {one.names[0]!r}"
    return "the row" if one.row is None else f"row {one.row} (counting from 0)"


def lost(one: Decision, why: NotFoundError, table: str) -> ValueError:
    return ValueError(
        f"{one.place}: in {table}, {_described(one)} {why}. Use the file that was reviewed, or "
        "delete that decision. If the row was only edited, copy its 'content' from a new list of "
        "suspects into the decision."
    )


@dataclass(frozen=True)
class Located:
    """A decision as it was read, and the cases that it may be about."""

    read: Decision
    fitting: list[int]
    by_content: bool
    moved: bool
    """Whether it shows that rows are not where they were."""
    restated: tuple[int, Decision] | None
    """If one case fits: it, and the decision in the table's present names and spelling."""
    among_others: bool
    """Whether its row has moved, and has gained copies that it cannot be told from."""


class Matcher:
    """`locate` does the work that depends on one decision alone, so its result can be kept."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self._table = cases, cases.source or "the table"

    def _by_content(self, one: Decision) -> list[int] | None:
        cases = self.cases
        if not one.content or cases.fingerprints is None:
            return None
        try:
            return cases.placed(cases.fingerprints.find(one.content, cases.spelled(one.given)))
        except NotFoundError as why:
            raise lost(one, why, self._table) from None

    def locate(self, one: Decision) -> Located:
        cases = self.cases
        if (len(one.names) == 2) != (cases.headings == PAIR):
            kinds = ("pairs", "labels")[:: 1 if len(one.names) == 2 else -1]
            raise ValueError(f"{one.place}: these decisions are about {kinds[0]}, not {kinds[1]}.")
        if cases.finder is not None:
            own = cases.finder(one)
            return Located(one, own, True, False, self._restated(one, *own) if own else None, False)
        found, placed = self._by_content(one), cases.placed(one.row)
        fitting = found if found is not None else cases.named(one.names) if one.names else placed
        moved = one.row is not None and bool(fitting) and set(placed).isdisjoint(fitting)
        restated = self._restated(one, fitting[0]) if len(fitting) == 1 else None
        grown = found and copies_in(cases.content(found[0])) > copies_in(one.content)
        return Located(one, fitting, found is not None, moved, restated, moved and bool(grown))

    def _restated(self, one: Decision, at: int) -> tuple[int, Decision]:
        cases, now = self.cases, self.cases.given[at]
        if cases.stored and not one.content and cases.spelled(one.given) != now:
            names = {str(k): name for k, name in enumerate(["", *cases.stored], -1)}
            if names.get(one.given) == now:
                suggested, corrected = (names.get(v, v) for v in (one.suggested, one.corrected))
                one = replace(one, given=now, suggested=suggested, corrected=corrected)
        given = cases.spelled(one.given)
        if now != given and not (cases.derived and (one.names or one.content)):
            raise ValueError(
                f"{one.place}: {_described(one)} was labelled {one.given!r}, but in {self._table} "
                f"it is now {now!r}. Use the file that was reviewed, and not a corrected"
                f"{'' if one.names or one.content else ' or sorted'} copy, or delete that decision."
            )
        corrected = cases.spelled(one.corrected)
        if one.action == KEEP and corrected != given:
            raise ValueError(
                f"{one.place}: it says to keep {one.given!r}, but corrects it to {one.corrected!r}."
            )
        # Only a bare line, as a program writes it, may say "change" for a label that stays.
        is_full = one.status != MODEL and (one.suggested or one.source or one.content)
        if one.action == CHANGE and corrected == given and is_full:
            raise ValueError(
                f"{one.place}: it says to change {one.given!r}, but to {one.corrected!r}. Write "
                "the true label in 'corrected', or 'keep' as the decision."
            )
        if (
            cases.choices is not None
            and one.status != MODEL
            and corrected not in {"", *cases.choices}
        ):
            allowed = " or ".join(dict.fromkeys(cases.choices.values()))
            raise ValueError(f"{one.place}: {corrected!r} is not a mark. Use {allowed}.")
        is_new = one.action == CHANGE and one.status != MODEL
        if cases.values and is_new and (fault := cases.values.fault(corrected)):
            raise ValueError(f"{one.place}: {fault}")
        label = None if one.action == REMOVE else corrected
        made = cases.decision(at, label, one.suggested, one.reviewer, one.status, one.drawn)
        return at, replace(made, time=one.time, place=one.place)

    def _choose(self, found: Located, moved: bool) -> int:
        """Rows with one id are told apart by position, unless rows have ``moved``. Votes on one
        pair are also told apart by their mark."""
        cases, one, fitting = self.cases, found.read, found.fitting
        if one.names and not cases.headings and not found.by_content:
            raise ValueError(
                f"{one.place}: the rows are named by ids. Say which column of {self._table} holds "
                "them, with --id or id=."
            )
        if not fitting:
            raise ValueError(
                f"{one.place}: {_described(one)} is not in {self._table}. Use the file that was "
                "reviewed, or delete that decision."
            )
        if moved and not (one.names or found.by_content):
            raise ValueError(
                f"{one.place}: {_described(one)} is known only by its position, and other "
                f"decisions show that the rows of {self._table} have moved. Use the file that was "
                "reviewed."
            )
        if len(fitting) == 1:
            return fitting[0]
        if not moved and one.row is not None:
            return cases.placed(one.row)[0]
        marked = [at for at in fitting if cases.given[at] == cases.spelled(one.given)]
        if len(one.names) > 1 and len(marked) == 1:
            return marked[0]
        raise ValueError(
            f"{one.place}: {_described(one)} occurs {len(fitting)} times in {self._table}. A "
            "column 'row' can say which is meant, by its position from 0, if no row has moved."
        )

    def settle(self, located: Sequence[Located]) -> list[tuple[int, Decision] | None]:
        """The case of each, and the decision restated. None for one that says nothing."""
        moved, settled = any(one.moved for one in located), list[tuple[int, Decision] | None]()
        for found in located:
            if self.cases.finder and not found.fitting:
                settled.append(None)
                continue
            at = self._choose(found, moved)
            _, made = pair = found.restated or self._restated(found.read, at)
            # An empty label that was kept says nothing.
            settled.append(pair if made.corrected or made.action == REMOVE else None)
        self._check_copies(located)
        self._check_source(located)
        return settled

    def _check_copies(self, located: Sequence[Located]) -> None:
        """Where rows have few values, any large table holds copies of those that were reviewed."""
        cases, odd = self.cases, [one.read for one in located if one.among_others]
        renamed = cases.source and any(one.source not in ("", cases.source) for one in odd)
        if len(odd) > (0 if renamed or cases.derived else len(located) / 3):
            raise ValueError(
                f"{odd[0].place}: {len(odd):,} of the {len(located):,} reviewed rows have moved, "
                f"and have more exact copies in {self._table} than they had. It may be another "
                "data set. Use the file that was reviewed."
            )

    def _check_source(self, located: Sequence[Located]) -> None:
        cases = self.cases
        unsure = [one for one in located if one.restated and (cases.bare or not one.by_content)]
        others = {one.read.source for one in unsure} - {"", cases.source}
        if cases.bare:
            changed = [
                o for o in unsure if cases.spelled(o.read.given) != cases.given[o.fitting[0]]
            ]
            if len(changed) > (0 if others else max(2, len(unsure) / 3)):
                raise ValueError(
                    f"{changed[0].read.place}: {len(changed):,} of the {len(unsure):,} reviewed "
                    f"items have another majority in {self._table}, which may be another data set "
                    "with the same ids. If it is not, write the present majority in 'given'."
                )
        if others and cases.source:
            risk = " They name rows by position, so no row may have moved." * (
                not all(one.read.names for one in unsure)
            )
            warn(f"The decisions were made on {min(others)}, and are used on {cases.source}.{risk}")

    def gather(self, settled: Sequence[tuple[int, Decision] | None]) -> Decided:
        """Each reviewer's newest. A new class keeps the spelling that a person first gave it."""
        cases, made = self.cases, sorted(filter(None, settled), key=lambda pair: pair[1].time)
        new, unknown = dict[str, str](), list[Decision]()
        for _, one in made:
            if not cases.knows(one.corrected) and one.status != MODEL:
                new.setdefault(cases.key(one.corrected), one.corrected)
        models = {one.reviewer for _, one in made if one.status == MODEL}
        if both := [o.reviewer for _, o in made if o.status != MODEL and o.reviewer in models]:
            raise ValueError(
                f"The reviewer {both[0]!r} is a person in some decisions and a model in others. "
                "Give the model a name of its own."
            )
        decided: dict[int, tuple[Decision, ...]] = {}
        for at, one in made:
            if not cases.knows(one.corrected):
                if (spelling := new.get(cases.key(one.corrected))) is None:
                    unknown.append(one)
                    continue
                one = one if spelling == one.corrected else replace(one, corrected=spelling)
            others: tuple[Decision, ...] = ()
            for older in decided.pop(at, ()):
                if older.reviewer != one.reviewer:
                    others += (older,)
                elif older.corrected != one.corrected and older.time in ("", one.time):
                    raise ValueError(
                        f"{one.place} and {older.place} disagree on {_described(one)}."
                    )
            decided[at] = (*others, one)
        if unknown:
            noun = "value" if cases.values else "class"
            answers = quote(dict.fromkeys(one.corrected for one in unknown), 4)
            warn(
                f"Passed over {count(len(unknown), 'answer')} by a model, for naming no known "
                f"{noun}: {answers}. The first is in {unknown[0].place}."
            )
        return decided


def match(decisions: Decisions, cases: Cases) -> Decided:
    """The decisions on each case that has any. The case that was decided last comes last."""
    matcher = Matcher(cases)
    return matcher.gather(matcher.settle([*map(matcher.locate, decisions.entries)]))
