import io
import logging
import sys
import warnings

from noisymetric import workflows
from noisymetric.cli import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


def run_as_a_command(monkeypatch, progress, *notices):
    """A command whose work is only to log and to warn."""

    def work(*_, **__):
        logging.getLogger("noisymetric.io").info(progress)
        for notice in notices:
            warnings.warn(notice, stacklevel=1)
        raise SystemExit(0)

    monkeypatch.setattr(workflows, "embed_file", work)
    assert main(["embed", "t.csv", "-o", "v.npy"]) == 0


def test_progress_shows_the_log_as_plain_text(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    run_as_a_command(monkeypatch, "Reading [bold]x[/] :cat:", "left out [/a]")
    assert "Reading [bold]x[/] :cat:" in terminal.getvalue()
    assert "Note: left out [/a]" in terminal.getvalue()
    assert not logging.getLogger("noisymetric").handlers


def test_notices_are_single_lines_shown_once(monkeypatch, capsys):
    run_as_a_command(monkeypatch, "Reading", *["two\nlines \x1b[31m"] * 2)
    assert capsys.readouterr().err == "Note: two lines \\x1b[31m\n"
