import argparse
import os
import sys
import time
from pathlib import Path

from benchmarks import real_bugs
from benchmarks.real_bugs import proving, releases, scoring, table
from benchmarks.real_bugs.case import Case
from benchmarks.real_bugs.catalogue import CASES
from benchmarks.real_bugs.results import Result, read_recorded, record, setbacks
from harness import Verdict
from harness.report import junit
from harness.runner.parallel import side_by_side

AT_ONCE = 2  # much of a case is one process that imports its library


def try_case(case: Case, out: Path) -> Result:
    for pin in {*case.pins(case.bad), *case.pins(case.fixed)}:
        releases.install(pin)
    in_bad, in_fixed = proving.measure(case, case.bad), proving.measure(case, case.fixed)
    return Result(
        proof=(in_bad, in_fixed),
        is_proved=proving.is_right(case, in_fixed) and not proving.is_right(case, in_bad),
        bad=scoring.alone(case, case.bad, out / "bad"),
        fixed=scoring.alone(case, case.fixed, out / "fixed"),
        together=scoring.together(case, case.driver, out / "together"),
        control=scoring.together(case, case.control, out / "control") if case.control else None,
    )


def judge(case: Case, on_record: Result | None, out: Path) -> tuple[Result | None, junit.Case]:
    began = time.monotonic()
    try:
        result = try_case(case, out / case.name)
    except Exception as error:  # one release that no longer installs must not hide the other results
        result, troubles = None, [f"it did not run: {error!r}"]
    else:
        troubles = setbacks(result, on_record)
    seconds, words = time.monotonic() - began, "; ".join(troubles)
    print(f"{case.name} ({seconds:.0f} s): {words or 'done'}", flush=True)
    return result, junit.Case("real_bugs", case.name, Verdict.FAIL if troubles else Verdict.PASS, words, seconds)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.real_bugs", None, real_bugs.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="NAME")
    parser.add_argument("--out", type=Path, default=Path("reports/real_bugs"), help="for the runs, and junit.xml")
    parser.add_argument("--record", action="store_true", help="put these results on record, and in the docs' table")
    arguments = parser.parse_args()
    for word in arguments.words:
        if not any(word in case.name for case in CASES):
            parser.error(f"no case has {word!r} in its name; choose from {', '.join(case.name for case in CASES)}")
    return arguments


def main() -> int:
    arguments, recorded = parse_arguments(), read_recorded()
    chosen = [case for case in CASES if any(word in case.name for word in arguments.words or [""])]
    os.environ.pop("PYTHONHASHSEED", None)  # tox sets it, which hides a bug that depends on the order of a set
    arguments.out.mkdir(parents=True, exist_ok=True)
    known = {} if arguments.record else recorded
    judged = list(side_by_side(lambda case, _: judge(case, known.get(case.name), arguments.out), chosen, AT_ONCE))
    results = {report.name: result for result, report in judged if result}
    reports = [report for _, report in judged]
    junit.write(arguments.out, reports)
    print(f"\n{table.as_markdown(results)}")
    if arguments.record:
        proved = {name: result for name, result in results.items() if result.is_proved}
        record(recorded | proved)
        table.write_to_the_docs(recorded | proved)
    return int(any(report.verdict is Verdict.FAIL for report in reports))


if __name__ == "__main__":
    sys.exit(main())
