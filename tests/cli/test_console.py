import io
import logging
import sys
import warnings

from noisymetric.cli import console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_shows_the_log_as_plain_text(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with console.command_console():
        logging.getLogger("noisymetric.io").info("Reading [bold]x[/] :cat:")
        warnings.warn("left out [/a]", stacklevel=1)
    assert "Reading [bold]x[/] :cat:" in terminal.getvalue()
    assert "Note: left out [/a]" in terminal.getvalue()
    assert not logging.getLogger("noisymetric").handlers


def test_notices_are_single_lines_shown_once(capsys):
    with console.command_console():
        logging.getLogger("noisymetric.io").info("Reading")
        for _ in range(2):
            warnings.warn("two\nlines \x1b[31m", stacklevel=1)
    assert capsys.readouterr().err == "Note: two lines \\x1b[31m\n"
