"""``noisymetric demo``: plant noise in a real data set, and watch it being found."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from noisymetric.cli.console import end_progress


def _show(results: Any, n_pairs: int, n_splits: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    titles = {
        "pairs": f"{n_pairs} same/different pairs, {{:.0%}} flipped (5-NN votes with true labels)",
        "labels": "Class labels, {:.0%} wrong (5-NN votes with those labels)",
    }
    console = Console(highlight=False)
    console.print(f"Wine: 178 wines, 13 measurements, 3 cultivars. Mean of {n_splits} splits.\n")
    for case, rows in results.groupby("case", sort=False):
        console.print(titles[case].format(rows["true_noise"].iloc[0]), style="bold")
        table = Table("Method", box=box.SIMPLE_HEAD, show_edge=False)
        for heading in ("Test accuracy", "Estimated noise", "True noise"):
            table.add_column(heading, justify="right")
        for _, method, *shares in rows.itertuples(index=False):
            table.add_row(method, *("" if share != share else f"{share:.1%}" for share in shares))
        console.print(table, "")
    console.print("Next, on your own table: noisymetric audit TABLE --label COL -o suspects.csv")


def demo(
    *,
    noise: int = 30,
    seed: int = 0,
    as_json: Annotated[bool, Parameter(name="--json", show_default=False)] = False,
    html: Path | None = None,
) -> None:
    """Plant noise in the Wine data and compare the methods. Runs offline, in seconds.

    Parameters
    ----------
    noise
        The percentage of marks and labels to make wrong, from 0 to 45.
    seed
        Fixes the splits and the noise.
    as_json
        Print the results as JSON.
    html
        Also write the report of an audit of the wines to this file.
    """
    from noisymetric.workflows.demo import PAIRS, SPLITS, run_demo, write_demo_report

    results = run_demo(noise=noise, seed=seed)
    if html is not None:
        write_demo_report(html, noise=noise, seed=seed)
    end_progress()
    if as_json:
        print(json.dumps({"results": json.loads(results.to_json(orient="records"))}, indent=2))
    else:
        _show(results, PAIRS, SPLITS)
        if html is not None:
            print(f"To see which labels were found wrong, open {html.resolve().as_uri()}")
