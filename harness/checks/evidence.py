"""A check declares the measures that it needs. What does not apply, or cannot be told, follows from them here."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import cast

from harness.history.model import History
from harness.history.verdict import Finding, inconclusive, not_applicable, not_asked
from harness.measures import Measure, NoSubject, NotAsked, Unmeasurable

Check = Callable[[History], Finding]

#: What each check has declared.
NEEDS: dict[Check, tuple[Measure[object], ...]] = {}


class ImportedOnUse(Mapping[str, Check]):
    """Each check is the function of its name, in the file of its name. Their measures load NumPy, which is slow."""

    def __init__(self, package: str, names: Sequence[str]) -> None:
        self._package, self._names = package, names

    def __getitem__(self, name: str) -> Check:
        if name not in self._names:
            raise KeyError(name)
        return cast(Check, getattr(import_module(f"{self._package}.{name}"), name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def needs(*measures: Measure[object]) -> Callable[[Callable[..., Finding]], Check]:
    """The decorated function is given what these measures return, in their order."""

    def declare(judge: Callable[..., Finding]) -> Check:
        @functools.wraps(judge)
        def check(history: History) -> Finding:
            try:
                return judge(*(measure(history) for measure in measures))
            except NotAsked as hindrance:
                return not_asked(str(hindrance))
            except NoSubject as absent:
                return not_applicable(str(absent))
            except Unmeasurable as obstacle:
                return inconclusive(*obstacle.args)

        NEEDS[check] = measures
        return check

    return declare


def first_with_evidence(*forms: Check) -> Check:
    """One claim that different evidence can bear out. The first form is used whose first need has a subject."""

    def form_for(history: History) -> Check:
        return next((form for form in forms if _has_a_subject(NEEDS[form][0], history)), forms[-1])

    def check(history: History) -> Finding:
        return form_for(history)(history)

    def needs_of_that_form(history: History) -> list[object]:
        return [measure(history) for measure in NEEDS[form_for(history)]]

    NEEDS[check] = (needs_of_that_form,)
    return check


def _has_a_subject(measure: Measure[object], history: History) -> bool:
    try:
        measure(history)
    except NoSubject:
        return False
    except Unmeasurable:
        pass
    return True
