"""The benchmark of real bugs: its scoring, and that its record, its catalogue and its page agree. No release is run."""

import ast

import pytest
from msgspec.structs import replace

from benchmarks.real_bugs import proving, releases, table
from benchmarks.real_bugs.catalogue import CASES
from benchmarks.real_bugs.results import Alone, Result, read_recorded, setbacks

PASSES = Alone("pass", "pass", [])
FOUND = Result((3.0, 4.0), True, Alone("fail", "fail", ["mine"]), PASSES, "different", "rounding")


def test_the_page_shows_what_is_on_record():
    assert table.as_markdown(read_recorded()) in table.PAGE.read_text(encoding="utf-8")


def test_the_page_says_why_each_miss_is_one():
    misses = table.PAGE.read_text(encoding="utf-8").partition("\n## The misses\n")[2].partition("\n## ")[0]
    missed = [name for name, result in read_recorded().items() if not (result.is_found and result.is_told_apart)]
    assert [name for name in missed if name not in misses] == []


def test_every_case_is_on_record_with_a_proof_that_holds():
    recorded = read_recorded()
    assert sorted(recorded) == sorted(case.name for case in CASES)
    for case in CASES:
        in_bad, in_fixed = recorded[case.name].proof
        assert (proving.is_right(case, in_bad), proving.is_right(case, in_fixed)) == (False, True), case.name
        assert bool(case.control) == bool(recorded[case.name].control), case.name


def test_every_case_has_its_files_and_pins_all_that_it_installs():
    for case in CASES:
        file, function = case.proof.split(":")
        proofs = ast.parse((proving.DRIVERS.with_name("proofs") / f"{file}.py").read_text(encoding="utf-8"))
        assert function in [node.name for node in proofs.body if isinstance(node, ast.FunctionDef)], case.name
        assert (proving.DRIVERS / case.driver.split()[0]).is_file(), case.name
        pins = [pin.split("==") for pin in (*case.pins(case.bad), *case.pins(case.fixed))]
        assert all(version and name != "torch" for name, version in pins), case.name


@pytest.mark.parametrize(
    "changes",
    [
        {"bad": Alone("fail", "pass", ["another"])},
        {"bad": Alone("inconclusive", "inconclusive", [])},
        {"fixed": Alone("fail", "fail", ["mine"])},
        {"fixed": Alone("inconclusive", "inconclusive", [])},
    ],
)
def test_a_bug_is_found_only_by_its_own_check_and_only_if_the_fix_satisfies_that(changes):
    result = replace(FOUND, **changes)
    assert not result.is_found
    assert "it is no longer found alone" in setbacks(result, FOUND)


def test_another_failure_of_the_fixed_release_is_counted_apart_and_is_a_setback_if_it_is_new():
    result = replace(FOUND, fixed=Alone("fail", "pass", ["another"]))
    assert (result.is_found, result.is_found_cleanly) == (True, False)
    assert setbacks(result, FOUND) == ["its fixed release now fails another"]
    assert setbacks(result, result) == setbacks(FOUND, result) == []


@pytest.mark.parametrize("together", ["identical", "rounding", "error", "inconclusive"])
def test_only_a_difference_tells_releases_apart(together):
    assert setbacks(replace(FOUND, together=together), FOUND) == ["its releases are no longer told apart"]


@pytest.mark.parametrize("control", ["different", "inconclusive", None])
def test_a_difference_is_the_bugs_only_if_the_control_has_none(control):
    assert setbacks(replace(FOUND, control=control), FOUND) == ["its control no longer computes the same"]


def test_a_new_case_needs_only_its_proof():
    assert setbacks(replace(FOUND, bad=PASSES, together="identical"), None) == []
    assert "proof does not hold" in setbacks(replace(FOUND, is_proved=False), None)[0]


def test_a_release_is_not_taken_for_one_whose_version_begins_alike():
    printed = f"using {releases.folder_of('skrl==1.4.10') / 'skrl' / '__init__.py'}"
    assert releases.is_from("skrl==1.4.10", [printed])
    assert not releases.is_from("skrl==1.4.1", [printed])
