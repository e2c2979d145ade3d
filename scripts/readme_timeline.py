"""Run a shipped scenario, and write its timeline as the README's picture."""

from pathlib import Path

import harness
from harness.history.run_dir import read_history
from harness.report.pages import render
from harness.report.timeline import Timeline

history = read_history(harness.run("cartpole-crashing-and-stalling-appo").run_dir)
picture = render("timeline.svg", timeline=Timeline(history, None))
(Path(__file__).parents[1] / "docs/timeline.svg").write_text(picture + "\n", encoding="utf-8")
