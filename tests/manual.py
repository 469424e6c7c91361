"""Running the manual's commands on the example files.

``python tests/manual.py [PAGE ...]`` puts their real output into the pages and takes the pictures
anew. It needs the extra ``embed`` and Chromium.
"""

import re
import runpy
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewing import reviewing_by_command
from sklearn.datasets import load_digits

from noisymetric.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.S | re.M)
REVIEWS, PAUSE = 40, 0.05
"""The pause, in seconds, lets the server draw its next cases, so that each run sees the same."""
ANNOUNCEMENT = re.compile(r"^(Review at|Each decision is saved) .*\n", re.M)
ROUTINE = re.compile(r"^(Read|Features|Tip|Method|Left out|Wrote|Next)  .*\n( .*\n)*", re.M)
"""Only the first job's page shows these."""
DIGITS = [["zero", "one", "two"][k % 3] for k in load_digits().target]
PICTURES = {
    "spreadsheet": "#estimate",
    "texts": "#list",
    "data-sets": "#overview",
    "pictures": "#list",
    "ratings": "#list",
    "tags": "#list",
    "numbers": "#list",
    "crowds": "#annotators",
}

write_files = runpy.run_path(str(ROOT / "examples" / "make_files.py"))["write_all"]


def commands(block):
    """Each as it is written, and as the arguments of noisymetric."""
    lines = re.findall(r"^(?:\$ )?(noisymetric .*)", block, re.M)
    return [(line, shlex.split(line, comments=True)[1:]) for line in lines]


def run(arguments, truth):
    """What the command prints. In a review, the ``truth`` decides the first cases."""

    def true_label(case):
        names = tuple(case["names"]) or (case["at"],)
        return truth.get(names, "different") if len(names) == 2 else truth[names[0]]

    with redirect_stdout(printed := StringIO()), redirect_stderr(printed):
        if arguments[0] == "review":
            with reviewing_by_command(arguments) as review:
                review.answer(REVIEWS, true_label, PAUSE)
            status = review.result
        else:
            status = main(arguments)
    assert status == 0, f"{shlex.join(arguments)}\n{printed.getvalue()}"
    lines = ANNOUNCEMENT.sub("", printed.getvalue()).strip("\n").splitlines()
    return "".join(line.rstrip() + "\n" for line in lines)


def with_output(page, truth):
    """The page, with what its commands print in each console block. Those of an sh block are run
    too, unless they need the reader's own files."""

    def refreshed(found):
        if found[1] == "console":
            shown = (f"$ {line}\n{run(words, truth)}" for line, words in commands(found[2]))
            text = "```console\n" + "\n".join(shown) + "```"
            return text if page.stem == "spreadsheet" else ROUTINE.sub("", text)
        for _, words in commands(found[2]):
            if any(Path(word).exists() for word in words[1:3]):
                run(words, truth)
        return found[0]

    return BLOCK.sub(refreshed, page.read_text("utf-8"))


def photograph(name, address, part):
    """From the top of that ``part`` of the page."""
    from PIL import Image
    from playwright.sync_api import sync_playwright

    path = ROOT / "docs" / "figures" / f"{name}.png"
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1000, "height": 620})
        page.goto(address, wait_until="networkidle")
        if page.locator("#worst").count():
            page.check("#worst")
            page.wait_for_timeout(1000)
        top = max(page.locator(part).bounding_box()["y"] - 12, 0) * (part != "#estimate")
        area = {"x": 0, "y": top, "width": 1000, "height": 620}
        page.screenshot(path=path, full_page=True, clip=area)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def take_pictures(name):
    if name in PICTURES:
        photograph(name, Path("report.html").resolve().as_uri(), PICTURES[name])
    if name == "matching":
        words = "review west.csv supplier.csv --match --id sku --columns name=title --reviewer ana"
        with reviewing_by_command(words.split()) as review:
            photograph(name, review.address, "main")
    if name == "pictures":
        with reviewing_by_command(["review", "digits", "--reviewer", "ana"]) as review:
            review.answer(20, lambda case: DIGITS[int(Path(case["names"][0]).stem)], PAUSE)
            photograph("review-page", review.address, "main")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if "```console" in page.read_text("utf-8"):
            with TemporaryDirectory() as folder, chdir(folder):
                truth = write_files(Path(folder))
                page.write_text(with_output(page, truth), "utf-8")
                take_pictures(page.stem)
