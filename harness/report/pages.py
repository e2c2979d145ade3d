"""Render a template into a file. Every value is escaped, so users' text stays text."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.history.run_dir import REPORT, RunDirError
from harness.report.text import label, legible
from harness.storage.atomic import atomic_write


@cache
def _environment() -> Environment:
    loader = PackageLoader("harness.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "label": label,
        "link": lambda path, folder: quote(Path(os.path.relpath(path, folder)).as_posix()),
    }
    return environment


def render(template: str, **values: Any) -> str:
    return legible(_environment().get_template(template).render(values))


def write_page(folder: Path, template: str, **values: Any) -> Path:
    page = folder.absolute() / REPORT
    try:
        with atomic_write(page, "wb") as file:
            file.write(render(template, folder=folder, **values).encode(errors="replace"))
    except OSError as error:
        raise RunDirError(f"{page}: cannot be written: {error.strerror}") from None
    return page
