"""``noisymetric lomo``: from pictures to a features file."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from noisymetric.cli.console import summarise
from noisymetric.cli.options import Json, Output

Retinex = Annotated[
    bool,
    Parameter(negative="--no-retinex", help="Even out the lighting before colours are counted."),
]


def lomo(
    folder: Path,
    /,
    *,
    output: Output,
    layout: Literal["viper", "ward", "ilids", "market", "raid", "folders", "none"] | None = None,
    retinex: Retinex = True,
    json: Json = False,
) -> None:
    """Describe pictures of people by LOMO features, for fit, audit and search.

    Parameters
    ----------
    folder
        A folder of pictures, or a zip or tar archive.
    output
        The .npz file to write.
    layout
        How paths give person and camera; folders is one folder per person. By default it is
        recognised.
    """
    from noisymetric.workflows.lomo import describe_pictures

    facts, arrays = describe_pictures(folder, output=output, layout=layout, retinex=retinex)
    people, cameras = facts["people"], facts["cameras"]
    who = f"{people:,} (layout {facts['layout']})" if people else "not given by the paths"
    lines = [
        ("Pictures", f"{facts['pictures']:,}"),
        ("People", who + (f", from {cameras} cameras" if cameras > 1 else "")),
        ("Wrote", f"{output}, with the arrays {', '.join(arrays)}"),
    ]
    summarise(facts, lines, json)
