"""``noisymetric match``."""

from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.answer import check_answer, print_table
from noisymetric.cli.options import Json, OptionalOutput, with_second
from noisymetric.cli.summary import Summary
from noisymetric.options import Flag, RecordOptions
from noisymetric.wording import count


def match(
    model: Path,
    table: Path,
    second: Path | None = None,
    /,
    *,
    output: OptionalOutput = None,
    entities: Flag = False,
    merge: Flag = False,
    pairs: Path | None = None,
    decisions: list[Path] | None = None,
    threshold: float = 0.5,
    json: Json = False,
    options: RecordOptions = RecordOptions(),
) -> None:
    """Find the records that are of the same thing, within one table or between two.

    Parameters
    ----------
    model
        A matcher that fit wrote.
    table
        The records.
    second
        More records, to match with the first table's.
    output
        The file to write: .csv, .tsv, .jsonl, .xlsx or .parquet. Without it, CSV is printed.
    entities
        List each record with a number that it shares with its matches, instead of pairs.
    merge
        Write one row for each entity, with the record that each value is from.
    pairs
        Score only these: a file whose first two columns hold ids or row positions.
    decisions
        The decisions of a review of these records. They overrule the matcher. Repeat it for several
        files.
    threshold
        A match must have a probability above this.
    """
    check_answer(output, json)
    result = workflows.match_files(
        model,
        table,
        output=output,
        entities=entities,
        merge=merge,
        pairs=pairs,
        decisions=decisions,
        threshold=threshold,
        **with_second(options, second),
    )
    if output is None:
        print_table(result.table)
        return
    summary = Summary()
    for path, size in zip((table, second or options.other), result.records, strict=False):
        summary.add("Read", f"{path}: {count(size, 'record')}", records=result.records)
    if entities or merge:
        found = f"{count(result.matches, 'group')} of two or more"
        order = "one row for each entity" if merge else "each record's entity"
    else:
        found = count(result.matches, "match")
        order = "each pair's probability" if pairs else "the likeliest first"
    summary.add("Found", found, matches=result.matches)
    summary.add("", f"about {result.share:.0%} of the records have a partner", share=result.share)
    summary.facts.update(reviewed=result.reviewed, doubtful=result.doubtful)
    if result.reviewed:
        summary.add("Reviewed", f"{count(result.reviewed, 'pair')} of these records, which bind")
    if result.doubtful:
        summary.add("In doubt", f"{result.doubtful:,} of the entities. To check them:")
        summary.add("", result.review_command)
    summary.add_output(output, order + "; rows are counted from 0" * (options.id is None))
    summary.show(json)
