"""The pages in each browser that is installed, through WebDriver."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

PATIENCE = 20
"""Seconds."""
OFFLINE = [
    *(
        f"--disable-{name}"
        for name in ("background-networking", "component-update", "sync", "quic")
    ),
    "--no-first-run",
]
_WATCH = """window.problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));"""


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"needs {names[0]} on PATH")


def _chromium(webdriver, stack):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for argument in ["--headless", *OFFLINE, *["--no-sandbox"] * as_root]:
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def _firefox(webdriver, stack):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def _webkit(webdriver, stack):
    """It has no headless mode, so it gets a screen of its own."""
    driver, words = program("WebKitWebDriver"), [program("Xvfb"), "-displayfd", "1"]
    screen = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
    stack.callback(screen.terminate)
    display = {"DISPLAY": f":{screen.stdout.readline().strip()}"}
    service = webdriver.WebKitGTKService(driver, env=os.environ | display)
    return webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)


BROWSERS = {"chromium": _chromium, "firefox": _firefox, "webkit": _webkit}


@contextmanager
def launched(name):
    with ExitStack() as stack:
        driver = BROWSERS[name](pytest.importorskip("selenium.webdriver"), stack)
        stack.callback(driver.quit)
        driver.command_executor.client_config.timeout = 2 * PATIENCE
        yield driver


def until(condition):
    """What ``condition`` gives, once that is anything."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "The page never got there."
        time.sleep(0.02)
    return found


class Tab:
    """Parts of the page are named by CSS selectors."""

    def __init__(self, driver, address):
        self._driver = driver
        driver.switch_to.new_window("tab")
        self._handle = driver.current_window_handle
        driver.set_window_size(1100, 900)
        self.go(address)

    @property
    def driver(self):
        if self._driver.current_window_handle != self._handle:
            self._driver.switch_to.window(self._handle)
        return self._driver

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def check(self):
        assert not self.run("return window.hacked || window.problems")

    def go(self, address=None):
        """Without an address, it reloads."""
        self.check()
        self.driver.get(address) if address else self.driver.refresh()
        self.run(_WATCH)
        self.wait(".card, #finished")

    def close(self):
        try:
            self.check()
        finally:
            self.run("try { localStorage.clear() } catch {}")
            self.driver.close()
            self._driver.switch_to.window(self._driver.window_handles[0])

    def texts(self, part):
        """Of those that are shown."""
        found = (
            "[...document.querySelectorAll(arguments[0])].filter(e => e.getClientRects().length)"
        )
        return self.run(f"return {found}.map(e => e.innerText.trim())", part)

    def text(self, part):
        return until(lambda: self.texts(part))[0]

    def wait(self, part, text=""):
        until(lambda: any(text in one for one in self.texts(part)))

    def find(self, part):
        return self.driver.find_element("css selector", part)

    def _in_view(self, part):
        self.run("arguments[0].scrollIntoView({block: 'center'})", found := self.find(part))
        return found

    def click(self, part):
        self._in_view(part).click()

    def double_click(self, part, gap=0.15):
        from selenium.webdriver import ActionChains

        pointer = ActionChains(self.driver, duration=0).move_to_element(self._in_view(part))
        pointer.click().pause(gap).click().perform()

    def set(self, part, value):
        events = "for (const n of ['input', 'change']) arguments[0].dispatchEvent(new Event(n))"
        self.run(f"arguments[0].value = arguments[1]; {events}", self.find(part), value)

    def press(self, keys):
        """Words in capitals are keys such as ENTER, and others are typed."""
        from selenium.webdriver import ActionChains, Keys

        typed = (getattr(Keys, word, word) for word in keys.split())
        ActionChains(self.driver).send_keys(*typed).perform()

    def download(self, button="#download"):
        """The file that the button would save, as decisions.csv."""
        self.run("HTMLAnchorElement.prototype.click = () => {}")
        self.run("URL.createObjectURL = (blob) => { blob.text().then(t => window.saved = t) }")
        self.run("window.saved = null; arguments[0].click()", self.find(button))
        text = until(lambda: self.run("return window.saved"))
        (path := Path("decisions.csv")).write_text(text.lstrip("\ufeff"), "utf-8-sig")
        return path

    def upload(self, path):
        """What the page says of it."""
        self.run(
            """const files = new DataTransfer(), input = document.getElementById("file");
            files.items.add(new File([arguments[0]], arguments[1]));
            document.getElementById("imported").textContent = "";
            input.files = files.files;
            input.dispatchEvent(new Event("change"))""",
            Path(path).read_text("utf-8-sig"),
            str(path),
        )
        return until(lambda: "".join(self.texts("#imported")))
