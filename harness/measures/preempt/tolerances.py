"""The numbers that decide a verdict of `preempt`. Weights and optimizer states need none: they must be equal."""

# Which files make a save.

#: The fewest bytes that one weight takes: as `float16`, and as text with a separator.
BYTES_PER_BINARY_WEIGHT, BYTES_PER_TEXT_WEIGHT = 2, 8
#: A save holds weights if it has room for this share of them, since a script may leave a part of its network out.
SHARE_OF_WEIGHTS_SAVED = 0.5
#: A file that a start reads holds weights from this size on. A checkpoint may be split over several files.
BYTES_READ_PER_WEIGHT = 0.25
#: Beside the largest file that a save writes, or that a start reads, one under this share is an index or a note.
LARGE_FILE_WRITTEN, LARGE_FILE_READ = 0.25, 0.5
#: A save on SIGTERM is a full one from this share of the usual size on. Compression makes sizes vary.
FULL_SAVE_SHARE = 0.9

# When a save in the background is over. No update marks its end, so only a rest can.

#: A thread that has rested for this many seconds may be beginning another save.
SAVER_REST_SECONDS = 1.0
#: A save is over after this rest, or after this many times the longest rest within an earlier save.
SAVE_SETTLED_SECONDS, SAVE_SETTLED_RESTS = 2.0, 2
#: The same, once it has come to where an earlier save ended. Another program may still be moving its file.
KNOWN_SAVE_SETTLED_SECONDS = 0.2

# A start that makes no update.

#: It is stuck after this many times the first life's start, which leaves room for loading and for a busy machine.
STUCK_START_FACTOR = 5
#: It may rightly exit if the job is no longer than this many times the updates made. Episodes vary in length.
NEARLY_DONE_FACTOR = 1.1

# The learning rate. A level is a rate that holds for one or more updates.

#: Two rates are the same within this share, since one may have been through `float32`.
RATE_ROUNDING = 1e-6
#: The same for the difference of two rates, in which rounding weighs more.
RATE_FALL_ROUNDING = 1e-3
#: A sound resume may repeat or skip this many levels: it saves before or after the schedule's step, or in mid-round.
LEVELS_REPEATED, LEVELS_SKIPPED = 1.5, 3
#: The same for the step count of one of torch's schedulers, and for its place in a cycle.
SCHEDULER_STEPS_REPEATED, CYCLE_STEPS_REPEATED = 2, 1
#: This many levels show a schedule's course. Beyond them, two sound lives may part.
LEVELS_JUDGED = 4
#: A rate that follows the clock moves on while a new life starts up, by at most this share of its levels so far.
LEVELS_SHARE_IN_A_START = 0.5
#: A rate stands still once a level lasts this many times as long as any before.
RATE_STANDSTILL_FACTOR = 3
#: A few moves do not show a rate's largest. The next may be this many times as large.
RATE_MOVE_FACTOR = 2
#: A rule that has only been seen to raise the rate may cut it by any factor up to this. A warm-up begins lower still.
DEEPEST_RATE_CUT = 10

# Observations on their way to the network. Shares are of the span of a column's inputs.

#: This many fitted lines on each side of the save show how fast a running normaliser drifts.
INPUT_LINES_AROUND_A_SAVE = 2
#: A line that misses its own points by more than this share explains nothing.
WORST_INPUT_FIT = 0.15
#: A line's `miss` is its typical error. A single point may be this many times as far.
INPUT_MISS_FACTOR = 3
#: A running mean moves by the new observations' share of all, and a running spread about as much again.
INPUT_DRIFT_FACTOR = 2
#: Under the first share an input counts as zero, or as unchanged. Over the second it is clearly not zero.
NO_INPUT, CLEAR_INPUT = 0.01, 0.05
#: An observation and its input are the same within this share, since the input is `float32`.
INPUT_ROUNDING = 1e-5
#: Fewer points than this may be off by chance, as where a normaliser clips.
FEWEST_INPUTS_OFF = 3
#: After this many observations, even a normaliser that was restored has moved on.
EARLY_OBSERVATIONS = 32

# Logs.

#: Two cells are the same within this share. A table that is read and written again may spell its numbers anew.
LOG_CELL_ROUNDING = 1e-9
