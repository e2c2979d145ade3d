from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from harness.trainer.config import Config
from harness.trainer.roster import Roster, State

LIMIT, TIMEOUT = 3, 5.0
workers = st.sampled_from([1, 2])


class RosterMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.roster = Roster(Config(workers=2, max_restarts_in_a_row=LIMIT, worker_timeout_s=TIMEOUT), lambda: self.now)
        self.deaths, self.in_a_row, self.heard, self.died_at = ({1: 0, 2: 0} for _ in range(4))

    @rule(seconds=st.sampled_from([0.001, 0.6, 3.0, 6.0]))
    def time_passes(self, seconds):
        self.now += seconds

    @rule(worker=workers, useful=st.booleans())
    def moves_on(self, worker, useful):
        roster, state = self.roster, self.roster.state(worker)
        self.heard[worker] = self.now
        if worker in roster.to_launch():
            assert roster.launched(worker) == self.deaths[worker] + 1
        elif state is State.BOOTING:
            roster.booted(worker)
        elif state is State.STARTING:
            assert roster.ready(worker) == (self.deaths[worker] > 0)
        elif state is State.IDLE:
            roster.asked(worker)
        elif state is State.BUSY:
            roster.answered(worker, useful)
            self.in_a_row[worker] *= not useful

    @rule(worker=workers)
    def shows_life(self, worker):
        self.roster.heard(worker)
        self.heard[worker] = self.now

    @rule(worker=workers)
    def dies(self, worker):
        if self.roster.state(worker) not in (State.DOWN, State.LOST):
            self.deaths[worker] += 1
            self.in_a_row[worker] += 1
            self.died_at[worker] = self.now
            assert bool(self.roster.died(worker)) == (self.in_a_row[worker] > LIMIT)
            assert (worker in self.roster.to_launch()) == (self.in_a_row[worker] == 1)

    @invariant()
    def only_silence_at_work_is_overdue(self):
        for worker in (1, 2):
            if (state := self.roster.state(worker)) is not State.BOOTING:
                silent = state in (State.STARTING, State.BUSY) and self.now > self.heard[worker] + TIMEOUT
                assert (worker in self.roster.overdue()) == silent

    @invariant()
    def the_back_off_is_bounded(self):
        for worker in self.roster.those(State.DOWN):
            assert worker in self.roster.to_launch() or self.now < self.died_at[worker] + 0.5


TestRoster = RosterMachine.TestCase
TestRoster.settings = settings(max_examples=100, stateful_step_count=80)
