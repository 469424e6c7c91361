"""The command line. Commands import the numerical libraries only when they run."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from noisymetric import __version__
from noisymetric.cli import (
    apply,
    audit,
    bench,
    check,
    compare,
    demo,
    embed,
    export,
    fit,
    lomo,
    match,
    predict,
    review,
    search,
    transform,
    tune,
)
from noisymetric.cli.console import command_console, tell


def _build_app() -> App:
    app = App(
        name="noisymetric",
        help="Learn a distance from partly wrong labels or pairs, and find the wrong ones.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    app.command(demo.demo)
    app.command(audit.audit)
    app.command(review.review)
    app.command(export.export)
    app.command(apply.apply)
    app.command(check.check)
    app.command(compare.compare)
    for command in (fit.fit, predict.predict, transform.transform, search.search, match.match):
        app.command(command)
    app.command(tune.tune)
    app.command(embed.embed)
    app.command(lomo.lomo)
    app.command(bench.app)
    return app


def _run(argv: Sequence[str] | None) -> None:
    try:
        command, arguments, _ = _build_app().parse_args(
            argv, print_error=False, exit_on_error=False
        )
    except CycloptsError as error:
        tell(f"Error: {error}")
        raise SystemExit(2) from None
    with command_console():
        command(*arguments.args, **arguments.kwargs)
    sys.stdout.flush()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. ``argv`` defaults to the process's arguments."""
    try:
        _run(argv)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BrokenPipeError:
        # Python flushes stdout once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        tell("Interrupted.")
        return 128 + signal.SIGINT
    except MemoryError as error:
        tell(f"Error: out of memory. {error}")
        return 1
    except (ValueError, OSError) as error:
        tell(f"Error: {error}")
        return 1
    return 0


def script() -> int:
    """`main`, as a whole process. The libraries' objects last until its end, and a search for
    garbage among them, on import and on exit, would take a sixth of a short command's time."""
    gc.set_threshold(50_000)
    # As an exception, so that half-written files are taken away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    status = main()
    gc.freeze()
    return status
