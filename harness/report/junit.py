"""Verdicts as JUnit XML, for the commands that run outside pytest."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from harness.history.verdict import Verdict
from harness.report.text import legible

_ELEMENTS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "failure", Verdict.NOT_APPLICABLE: "skipped"}


class Case(NamedTuple):
    group: str
    name: str
    verdict: Verdict
    reason: str
    seconds: float = 0.0


def write(folder: Path, cases: Sequence[Case]) -> None:
    kinds = [_ELEMENTS.get(case.verdict) for case in cases]
    counts = {"tests": len(cases), "failures": kinds.count("failure"), "skipped": kinds.count("skipped"), "errors": 0}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in counts.items()}, name="rl-harness")
    for case, kind in zip(cases, kinds, strict=True):
        names = {"classname": _legal(case.group), "name": _legal(case.name), "time": f"{case.seconds:.3f}"}
        element = ElementTree.SubElement(suite, "testcase", names)
        properties = ElementTree.SubElement(element, "properties")
        ElementTree.SubElement(properties, "property", name="verdict", value=case.verdict.value)
        if kind:
            ElementTree.SubElement(element, kind, type=case.verdict.value, message=_legal(case.reason))
    ElementTree.ElementTree(root).write(folder / "junit.xml", encoding="utf-8", xml_declaration=True)


def _legal(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", legible(text))
