"""The results as Markdown, for the terminal and for the docs."""

from pathlib import Path

from benchmarks.real_bugs.case import Case, version_of
from benchmarks.real_bugs.catalogue import CASES
from benchmarks.real_bugs.results import Result

PAGE = Path(__file__).parents[2] / "docs/real-bugs.md"
_BEGIN, _END = "<!-- From here to the next comment, `--record` writes. -->\n", "<!-- It wrote up to here. -->\n"
_COMMANDS = {"repeat": "compare", "options": "compare --each-option"}
_CONTROLS = {"identical": "identical", "rounding": "the same to rounding", "different": "differs too", None: "none"}


def as_markdown(results: dict[str, Result]) -> str:
    cases = [case for case in CASES if case.name in results]
    totals = [
        ("Cases", len(cases)),
        ("Libraries", len({case.library for case in cases})),
        ("Found alone", sum(result.is_found for result in results.values())),
        (
            "Found alone, and the fixed release passes the whole trial",
            sum(x.is_found_cleanly for x in results.values()),
        ),
        ("Told apart", sum(result.is_told_apart for result in results.values())),
        ("Told apart, and the control computes the same", sum(result.is_isolated for result in results.values())),
    ]
    columns = ("Case", "Releases: bad, fixed", "Bug", "Found alone", "Told apart", "Control")
    return (
        f"{_table(('Score', 'Count'), totals)}\n{_table(columns, [_row(case, results[case.name]) for case in cases])}"
    )


def write_to_the_docs(results: dict[str, Result]) -> None:
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(_BEGIN)
    after = rest.partition(_END)[2]
    PAGE.write_text(f"{before}{_BEGIN}\n{as_markdown(results)}\n{_END}{after}", encoding="utf-8", newline="\n")


def _row(case: Case, result: Result) -> tuple[str, ...]:
    has_an_address = case.source.startswith("https://")
    return (
        f"[{case.name}]({case.source})" if has_an_address else case.name,
        f"{case.library} {version_of(case.bad)}, {version_of(case.fixed)}",
        case.bug if has_an_address else f"{case.bug} ({case.source})",
        _found_alone(case, result),
        "Yes" if result.is_told_apart else f"**No**: {result.together}",
        _CONTROLS.get(result.control, str(result.control)),
    )


def _found_alone(case: Case, result: Result) -> str:
    command = _COMMANDS.get(case.trial, case.trial)
    words = f"`{command}`: `{case.check}`" if result.is_found else f"**No**, by `{command}`"
    if result.fixed.failed:
        return f"{words}. The fixed release fails {', '.join(f'`{check}`' for check in result.fixed.failed)}"
    return words if result.fixed.verdict == "pass" else f"{words}. The fixed release is {result.fixed.verdict}"


def _table(columns: tuple[str, ...], rows: list[tuple]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
