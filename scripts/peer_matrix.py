"""Run the peers' matrix, and fail if a cell differs from the table in the manual. Arguments go to `rl-harness matrix`.

Its own exit status says little here, as the peers are known to fail some cells.
"""

import json
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[1] / "docs/matrix.md"


def documented() -> dict[tuple[str, str], str]:
    """Each cell's outcome, by its target and row."""
    page = MANUAL.read_text(encoding="utf-8")
    table = page[page.index("| Case | `reference` |") :].split("\n\n")[0]
    header, _, *rows = [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines()]
    return {(target, row[0]): outcome for row in rows for target, outcome in zip(header[1:], row[1:], strict=True)}


def differences(cells: list[dict[str, str]]) -> list[str]:
    seen = {(cell["target"], cell["row"]): cell for cell in cells}
    found = []
    for (target, row), outcome in documented().items():
        cell = seen.get((target, row))
        if cell is None:
            found.append(f"{target}: {row}: not run")
        elif cell["outcome"] != outcome:
            found.append(f"{target}: {row}: was {outcome}, is {cell['outcome']}: {cell['reason']}")
    return found


def main(words: list[str]) -> None:
    targets = ",".join(dict.fromkeys(target for target, _ in documented()))
    command = [sys.executable, "-m", "harness", "matrix", "--target", targets, "--json", *words]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    cells = [json.loads(line) for line in done.stdout.splitlines()]
    if changed := differences(cells):
        sys.exit("\n".join(changed))
    print(f"all {len(documented())} cells are as the manual says")


if __name__ == "__main__":
    main(sys.argv[1:])
