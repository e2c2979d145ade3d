"""Every number that decides a verdict of `trial: faults`, with its reason."""

# Did the work get done? These are shares of the work of a twin with no faults.

#: May be missing where every worker came back: a script may drop what was under way while it replaced one.
WORK_MISSING = 0.1
#: May be missing where a worker never came back. The others must then have made up for it, but for rounding.
WORK_MISSING_WITH_A_LOST_WORKER = 0.01
#: Each fault may cost the rollout or episode that it hit. Beyond this share in all, a script of few, long rollouts
#: could give up halfway and still pass.
WORK_LOST_TO_FAULTS = 1 / 3
#: Two twins are a small sample, so the amount of work may vary by this multiple of the gap between them.
WORK_SPREAD_FACTOR = 2
#: Runs that played for the same time, to within this share, were set a time. The first and last episodes blur its ends.
SAME_PLAYING_TIME = 0.05
#: A script that is set a time must still do this share: a busy machine explains some loss of pace, and not all.
WORK_IN_A_SET_TIME = 1 / 2
#: A twin has learnt if its return rose by this share of its first return. Less may be the noise of a random policy.
RISE_THAT_IS_LEARNING = 1 / 2
#: A script that stops at a goal ends on about its twin's return. This share of the twin's rise may be missing.
GOAL_MISSED_BY = 0.1
#: This last share of a run's steps is its end. A run that has an update there, and no fault, went on training.
END_OF_A_RUN = 0.1

# Does the return last? Returns are noisy, so these shares of the way up to min_return may be lost again.

#: In the last look, which is the policy that the user keeps.
RETURN_LOST_AT_THE_END = 0.2
#: In an earlier look: a sound learner dips and comes back.
RETURN_LOST_ON_THE_WAY = 0.5
#: How often an adapter is evaluated once it has reached min_return. Each look costs a full evaluation.
LATER_LOOKS = 5

# What did a run say?

#: Two lines of one length with this share of their words in common may be one line with a random name in it.
WORDS_IN_COMMON = 1 / 3
#: A script that took no step in this last share of the wait for its exit had given up. Before that, its other
#: workers may still have been finishing their rollouts.
IDLE_SHARE_OF_THE_WAIT = 1 / 2
#: The bytes at the end of the output in which a script's last error is looked for: room for a chained traceback.
LAST_WORDS_BYTES = 4000

# How far does a twin go, and with what data?

#: A twin that stands in for the start of a run goes this many times as far, since its workers may be slower.
TWIN_LENGTH_FACTOR = 2
#: A poor policy may take longer over its episodes. But a script that trains until it succeeds would never end.
POOR_LUCK_LENGTH_FACTOR = 10
#: On top of either factor, so that the twin of a run that ended at once still gets to print its first lines.
TWIN_EXTRA_STEPS, TWIN_EXTRA_SECONDS = 1000, 3.0
#: Enough to carry a mean over any threshold, while its square is still far from the largest float32.
EXTREME_NUMBER = 1e6

# The matrix and the sweep, which are made of such runs.

#: If this share of the deadline went by before the fault, the start used it up, and a timeout says nothing.
SLOW_START_SHARE = 1 / 2
#: A sweep may take this many times its baseline's seconds for nothing: clocks differ between machines. Steps do not.
SLOWER_CLOCK = 1.25
#: The same for a baseline of returns, which is meant to be kept. A shared machine may be half as fast on another day.
SLOWER_ON_ANOTHER_DAY = 2.0
#: The returns get this many times another test's share of alpha. With more, five seeds would not do for the others.
WEIGHT_OF_RETURNS = 3
#: A needed folder with more differently named files is input as a whole, since each file would cost a start.
FILES_THAT_MAKE_A_DATA_SET = 8
