"""Which of a run's lines report its corrupt data, and which only follow from the damage?

Take a script that gets a NaN reward, and then says two things that a twin with no faults does not:

    skipping a bad step     a report: it takes corrupt data to make the script say this
    not solved              a consequence: the script says this of any run that goes badly

No word has a meaning here. A new line is a report if it comes straight after the corrupt value, wherever that falls.
A later line, or one in a log file, is a report if corrupt data brings it again, and sound data cannot.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from harness.history import events as ev
from harness.history import twins
from harness.history.model import History, grouped
from harness.measures import tolerances
from harness.measures.endings import all_said, failure, finished
from harness.measures.said import Shape, Usual, beyond, messages, shape, tokens


class Said(NamedTuple):
    reports: list[str]
    #: Why each other new line is none, or cannot be told from one.
    dismissed: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()


def said_of(history: History, fault: ev.Fault) -> Said:
    """Of all the corrupt values of this one's kind, since a warning is often given only once."""
    unused = ended_an_episode(history, fault)
    if not unused and not any(messages(all_said(history, fault.printed))):
        return Said([])
    plain = twins.plain_start(history) if failure(history) else history.twin(twins.PLAIN)
    if not plain.of(ev.Stepped):
        return Said([], undecided=("a twin with no corrupt data did not get as far, so nothing can be compared",))
    sifter = _Sifter(history, fault, plain)
    said = sifter.of_the_run()
    return sifter.of_another_step() if unused and not said.reports else said


def ended_an_episode(history: History, fault: ev.Fault) -> bool:
    """A script may have no use for an episode's last observation, and so never look at it."""
    is_an_observation = fault.nature.spoil and "reset" in fault.nature.sites  # a reset gives no reward
    if not (is_an_observation and fault.at == "step" and history.target.script):
        return False
    later = (episode for episode in history.of(ev.Episode) if episode.worker == fault.worker and episode.t > fault.t)
    episode, next_step = next(later, None), history.recovery(fault)
    # A fault has the steps so far counted, so this count is of those since.
    return episode is not None and episode.steps == 1 and (next_step is None or episode.t <= next_step.t)


class _Sifter:
    """Puts a run's new lines to one twin after another, until one line is left that reports the fault."""

    def __init__(self, history: History, fault: ev.Fault, plain: History) -> None:
        self._history, self._fault = history, fault
        corruptions = twins.corruptions(history)
        self._no_crashes = len(corruptions) == len(history.of(ev.Fault))
        self._one_kind = all(other.kind == fault.kind for other in corruptions)
        before = history.output.lines(0, corruptions[0].printed) if self._no_crashes else []
        self._faultless = [all_said(plain), before]
        self._usual = Usual(*self._faultless)
        self._news: dict[History, dict[Shape, list[str]]] = {}

    def of_the_run(self) -> Said:
        if not self._new(all_said(self._history, self._fault.printed)):
            return Said([])
        run = self._history if self._one_kind else self._twin(twins.ONLY)
        lines = self._new(all_said(run))
        if not self._no_crashes:
            lines = beyond(lines, self._new(all_said(self._history.twin(twins.UNCORRUPTED))))
        if at_once := self._straight_after(run, lines):
            return Said(at_once)
        return self._of_late_lines(run, lines)

    def of_another_step(self) -> Said:
        run = self._twin(twins.ONCE_MORE)
        return self._of_late_lines(run, self._new(all_said(run)))

    def _twin(self, role: str) -> History:
        return self._history.twin(twins.of_kind(role, self._fault.kind))

    def _new(self, lines: Iterable[str]) -> list[str]:
        return list(filter(self._usual.lacks, messages(lines)))

    def _straight_after(self, run: History, lines: list[str]) -> list[str]:
        """One that goes on coming may be a metric that stays NaN. A twin rules out a line that was due anyway."""
        times, most = Counter(map(shape, lines)), len(twins.corruptions(run))
        first = set(self._before_the_next_step(run))
        found = [line for line in lines if line in first and times[shape(line)] <= most]
        shifted = set(map(shape, self._before_the_next_step(self._twin(twins.SHIFTED)))) if found else set()
        return [line for line in found if shape(line) in shifted]

    def _before_the_next_step(self, run: History) -> list[str]:
        for fault in twins.corruptions(run)[:1]:
            step = run.recovery(fault)
            return self._new(run.output.lines(fault.printed, step.printed) if step else all_said(run, fault.printed))
        return []

    def _of_late_lines(self, run: History, lines: list[str]) -> Said:
        if not lines:
            return Said([])
        unlucky = self._history.twin(twins.POOR_LUCK)
        with_poor_luck = Usual(*self._faultless, all_said(unlucky))
        replaced = self._usual.shapes - Usual(all_said(run)).shapes
        dismissed, undecided = [], []
        for line in dict.fromkeys(lines):
            quoted = repr(line[:200])
            if not with_poor_luck.lacks(line):
                dismissed.append(f"{quoted} is no report: a twin that does badly on sound data says it too")
            elif not self._comes_again(run, line, replaced):
                dismissed.append(f"{quoted} is no report: a twin with the same corrupt data does not say it")
            elif len(sides := self._extremes_that_say(run, line, unlucky)) == 1:
                dismissed.append(f"{quoted} is no report: a twin says it of a very {sides[0]} finite number too")
            elif sides and not self._grows(run, line):
                undecided.append(
                    f"{quoted} follows any extreme number, and does not count them, so it may be a report or only "
                    "a bad result; have the script count corrupt values, or speak before the env's next step"
                )
            else:
                return Said([line])
        return Said([], tuple(dismissed), tuple(undecided))

    def _news_by_shape(self, run: History) -> dict[Shape, list[str]]:
        if run not in self._news:
            self._news[run] = grouped(self._new(all_said(run)), shape)
        return self._news[run]

    def _like(self, line: str, run: History) -> list[str]:
        return self._news_by_shape(run).get(shape(line), [])

    def _comes_again(self, run: History, line: str, replaced: set[Shape]) -> bool:
        """A report may hold a random name. So may a line of every run, and then it has `replaced` the plain twin's."""
        twin, form = self._twin(twins.ONCE_MORE), shape(line)
        again = self._news_by_shape(twin)
        if form in again and twin is not run:
            return True
        return any(_alike(form, other) for other in again) and not any(_alike(form, other) for other in replaced)

    def _extremes_that_say(self, run: History, line: str, unlucky: History) -> list[str]:
        """NaN fails every comparison, so it sends `if mean < goal` the way that a very high number does.

        A test of a range answers to both extremes, and a test for NaN to neither.
        """
        if self._fault.nature.spoil_with is None or failure(run):  # no script fails for doing well
            return []
        high = self._like(line, self._twin(twins.HIGH))
        if not high and finished(unlucky) and not unlucky.of(ev.Stopped):  # which has stood for a low number
            return []
        low = self._like(line, self._twin(twins.LOW))
        if high and low:
            return [twins.HIGH, twins.LOW]
        # An extreme number can make a learner overflow, and then it reports NaNs of its own, again and again.
        if not 0 < len(high or low) <= len(self._like(line, run)):
            return []
        return [twins.HIGH if high else twins.LOW]

    def _grows(self, run: History, line: str) -> bool:
        """With one more corrupt value, the line comes more often or has a higher count in it."""

        def size(lines: list[str]) -> tuple[int, list[int]]:
            return len(lines), [int(token) for each in lines[-1:] for token in tokens(each) if token.isdecimal()]

        return size(self._like(line, self._twin(twins.ONCE_MORE))) > size(self._like(line, run))


def _alike(one: Shape, other: Shape) -> bool:
    """They could be one line with a random name in it."""
    if len(one) != len(other):
        return False
    return sum(a == b for a, b in zip(one, other, strict=True)) >= len(one) * tolerances.WORDS_IN_COMMON
