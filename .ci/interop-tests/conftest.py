"""A recorder on a file counter, so that a test begins and ends events at will, and a browser for reports."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PACKAGING = ROOT / "apps/traceback/packaging"
PROGRAM = os.environ.get("TRACEBACK", str(ROOT / "target/release/traceback"))
RULE = 'a "quoted" \\ rule </script><img src=x onerror=alert(1)>'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def run(folder, command):
    return subprocess.run([PROGRAM, *command.split()], cwd=folder, check=True, capture_output=True).stdout


def until(reached):
    deadline = time.monotonic() + 60
    while not (result := reached()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


class Recorder:
    def __init__(self, folder, flags, env):
        self.folder = folder
        folder.mkdir()
        self.set_level(0)
        (folder / "rules.json").write_text(
            json.dumps(
                {
                    "diag_sample_period_ns": 1_000_000,
                    "sample_history_depth": 50,
                    "data-ids": [
                        {"name": "level", "data_id": "file:level"},
                        {"name": "host", "data_id": "netdev:rx_bytes"},
                    ],
                    "rules": [
                        {
                            "name": RULE,
                            "data_id": "level",
                            "comparison_type": "gt",
                            "comparison_value": 5,
                            "window": 1,
                        }
                    ],
                }
            )
        )
        with open(folder / "stderr", "w") as stderr:
            command = [PROGRAM, "-d", "lo", "--summary", "summary.json", *flags]
            self.process = subprocess.Popen(command, cwd=folder, env=os.environ | env, stderr=stderr)
        until(lambda: "watching" in self.said())

    def said(self):
        return (self.folder / "stderr").read_text()

    def address(self):
        return until(lambda: re.search(r"listening on (\S+)", self.said()))[1]

    def set_level(self, level):
        (self.folder / "new").write_text(str(level))
        (self.folder / "new").rename(self.folder / "level")

    def event(self, level=9):
        self.set_level_and_await(level, "event begins")
        self.set_level_and_await(0, "event ends")

    def set_level_and_await(self, level, words):
        before = self.said().count(words)
        self.set_level(level)
        until(lambda: self.said().count(words) > before)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.said()
        return json.loads((self.folder / "summary.json").read_text())


@pytest.fixture
def record(tmp_path):
    started = []

    def start(*flags, **env):
        started.append(Recorder(tmp_path / str(len(started)), flags, env))
        return started[-1]

    yield start
    for recorder in started:
        recorder.process.kill()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def browse(chromium):
    """Opens a page, and fails the test if that throws or uses the network."""
    faults = []
    pages = []

    def open_page(file, address="", width=1400, **options):
        page = chromium.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto(file.as_uri() + address)
        page.wait_for_selector(".chart, #missing:not([hidden])")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
