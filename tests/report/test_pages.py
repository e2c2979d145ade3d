"""The pages, as headless Chromium builds them."""

import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from harness.report.run_page import write_run_page
from tests.report.histories import write_run

CHROMIUM = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", "chromium"), "google-chrome"])), None)
MARKUP = "</pre></title></svg><img src=x onerror=alert(1)><script>x()</script>{{ 7*7 }}&amp;"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH, or in the variable CHROMIUM")


class Page(HTMLParser):
    def __init__(self, path, profile):
        super().__init__()
        self.elements, self.text = [], ""
        quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
        flags = ["--headless", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        flags += [f"--disable-{what}" for what in quiet]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        done = subprocess.run([CHROMIUM, *flags, "--dump-dom", path.as_uri()], capture_output=True, timeout=120)
        self.feed(done.stdout.decode().partition("<body>")[2])
        assert self.elements, done.stderr
        assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in self.elements}

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def having(self, key, value):
        return [tag for tag, attributes in self.elements if attributes.get(key) == value]

    @property
    def links(self):
        return [attributes["href"] for tag, attributes in self.elements if tag == "a"]


@pytest.fixture
def browse(tmp_path):
    return lambda path: Page(path, tmp_path / "profile")


def test_a_hang_leads_with_its_verdict_and_shows_the_moment_and_the_stacks(run, browse):
    plan = [{"kind": "kill", "worker": 1, "n": 5}, {"kind": "hang", "at": "close", "worker": 2}]
    result = run(faults={"plan": plan}, options={"close_timeout_s": 99}, budget={"env_steps": 999, "close_seconds": 1})
    page = browse(write_run_page(result.run_dir))
    assert " ".join(page.text.split()).startswith("FAIL scenario clean_shutdown: timed out")
    assert len(page.having("class", "lane")) == 2
    assert all(len(page.having("href", f"#{mark}")) == 2 for mark in ("crash", "restored", "callback"))  # and the key's
    assert page.having("class", "failure")
    assert "in hang" in page.text
    assert "rl-harness replay" in page.text


def test_markup_in_a_name_or_an_error_stays_text(cli, write, browse, tmp_path):
    write("s.yaml", {"name": MARKUP, "command": [sys.executable, "-c", f"raise ValueError({MARKUP!r})"]})
    cli("sweep", "s.yaml", "--seeds", 1, "--out", "sweep", status=1)
    cli("matrix", "s.yaml", "--only", "raise at step", "--out", "matrix", status=1)
    for name in ("sweep", "matrix"):
        overview = browse(tmp_path / name / "report.html")
        assert name == "matrix" or MARKUP in overview.text
        assert f"ValueError: {MARKUP}" in browse(tmp_path / name / overview.links[0]).text


def test_a_thousand_restarts_make_a_small_page_that_needs_no_network(cli, tmp_path, browse):
    write_run(tmp_path / "run", restarts=1000)
    cli("report", "run")
    html = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    page = browse(tmp_path / "run/report.html")
    assert page.text.split()[0] == "PASS"
    assert page.text.count("251 lives") == 4
    assert len(page.having("href", "#crash")) < 4 * 90
    assert re.findall(r"https?://[^\"]*", html) == ["http://www.w3.org/2000/svg"]
