"""Find how a script's command can be given the seed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from modulefinder import ModuleFinder
from pathlib import Path

SEED = "{seed}"
_OPTION = r"(?:[\w.+-]*[-_.+])?seed"
_DECLARED = (
    (re.compile(r"""["']--seed["']"""), "--seed"),
    (re.compile(r"""["'](--(?:random|rng|base)[-_]seed)["']"""), r"\1"),
    # A field, a parameter or a flag's name, from which many libraries make an option.
    (re.compile(r"""^\s+seed\s*:\s*[\w.\[]*int\b|def main\([^)]*\bseed\b|DEFINE_\w+\(\s*["']seed""", re.M), "--seed"),
)


def with_seed_replaced(command: Sequence[str]) -> list[str]:
    """`--seed 1`, `--seed=1` and `seed=1` get the placeholder."""
    words = []
    for before, word in pairwise(["", *command]):
        if word.isdigit() and before.startswith("-") and re.fullmatch(_OPTION, before):
            words.append(SEED)
        else:
            words.append(re.sub(rf"^({_OPTION})=\d+$", rf"\1={SEED}", word))
    return words


def passes_seed(command: Sequence[str], home: Path) -> bool:
    return any(SEED in word for word in command) or "RL_HARNESS_SEED" in "".join(_sources(command, home))


def declared_option(command: Sequence[str], home: Path) -> str | None:
    """A guess from the script's text, which only a run can confirm."""
    text = "\n".join(_sources(command, home))
    return next((match.expand(option) for pattern, option in _DECLARED if (match := pattern.search(text))), None)


def _sources(command: Sequence[str], home: Path) -> Iterator[str]:
    """The text of the script, and of the modules beside it that it imports."""
    scripts = [home / word for word in command if word.endswith(".py")]
    for flag, module in pairwise(command):
        if flag == "-m":
            places = [root.joinpath(*module.split(".")) for root in (home, home / "src")]
            scripts += [file for place in places for file in (Path(f"{place}.py"), place / "__main__.py")]
    for script in scripts:
        finder = ModuleFinder([str(script.parent), str(home), str(home / "src")])
        # It may be missing, or written for a newer Python. The finder also trips over namespace packages.
        with suppress(Exception):
            finder.run_script(str(script))
        imported = (getattr(module, "__file__", None) for module in finder.modules.values())
        for file in {script, *(Path(name) for name in imported if name and name.endswith(".py"))}:
            with suppress(OSError, ValueError):
                yield file.read_text(encoding="utf-8", errors="replace")
