"""Every number that decides a verdict, with its reason, in one section for each trial.

Two kinds lie below this layer: those that the probes need as they run, in `faulty_envs.probes.listeners.tolerances`,
and how far a target's count of its steps may lag, in `harness.history.returns`.
"""

# ===== `trial: faults`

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

# ===== `trial: preempt`. Weights and optimizer states need none: they must be equal.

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

# Variables, replay and ranks.

#: Within one pass, since a data set may hold a prompt twice. Of as many drawn at random, 37% have come before.
PROMPTS_THAT_COME_TWICE = 0.1
#: A variable is set back if it is this many times nearer to its value in a fresh start than to the one at the save.
#: It is seen at the first update, by when it has moved a little, and not alike in two lives.
NEARER_TO_A_FRESH_START = 2
#: A float that each load multiplies keeps its factor to within this, even in `float32`.
SAME_FACTOR = 1e-5
#: A factor this near to 1 is none: the time at which a life began grows by one like it.
NO_FACTOR = 1e-3

#: A learner replays if this share of its updates train on old rows. One that only now and then goes through older
#: rollouts may not come to that while a new life is watched.
UPDATES_THAT_REPLAY = 0.75
#: If more rows than this share are made again, as in a world of few states, an old one cannot be told from a new one.
MOST_REPEATED_ROWS = 0.5
#: With a buffer that was kept, the chance of meeting none of this many expected rows is 6 in a million.
FEWEST_ROWS_EXPECTED = 12
#: A life with no buffer may still meet this share of them: one that seeds its envs alike begins episodes alike.
ROWS_MET_BY_CHANCE = 0.05
#: So many of a new life's first rows count. Later ones are more and more its own, above all with a small buffer.
FIRST_ROWS_JUDGED = 512
#: A new life must have made this many updates without an old row: its very first may be of another kind.
FEWEST_UPDATES_WITHOUT_REPLAY = 8

#: Episodes in a row that must begin as in the first start. An env with few starting states may repeat one or two.
EPISODES_ALIKE = 3

#: For a job to end or go on after it has lost a rank. torchrun gives the others 30 s between SIGTERM and SIGKILL.
SECONDS_AFTER_A_LOST_RANK = 45.0
#: The other ranks have gone on once they make this many updates. One or two may have been under way.
UPDATES_AFTER_A_LOST_RANK = 8
#: Ranks train in step if their counts of updates differ by no more than this when a life is killed.
UPDATES_BETWEEN_RANKS = 4

# ===== `trial: audit`

# Rounding. Gradients are recorded as float32, and each number is a share of the gradient that it is compared with.

#: A change of one sample's gradient up to this is rounding, with room for a long sum.
GRADIENT_ROUNDING = 1e-5
#: A head has noticed a reward only if its largest change is well clear of rounding.
NOTICED_CHANGE = 1e-4
#: A smaller change says nothing about how a head is to be read, or about what a step depends on.
SLIGHT_CHANGE = 1e-3
#: Between the fingerprints of two layers. An average of two equal weights is rounded.
SAME_FINGERPRINT = 1e-4
#: Between the credit with and without a scrambled copy. Each is the difference of two rounded gradients.
SAME_CREDIT = 0.01
#: Steps that share one return get the same credit to within this.
ALIKE_CREDIT = 0.005

# Recognising samples and heads.

#: The share of a batch that must be recognised. The rest may be made up, and fewer may match by chance.
NAMED_SAMPLES = 0.3
#: The share of a negation by which running statistics may move an input.
INPUT_BLUR = 0.3
#: The rank correlation of an input with its row's sign, if it is that row's. It is 0.87 for a plain one, and a row
#: next to it gives 0.3.
FOLLOWS_THE_SIGN = 0.75
#: The share of a change that must show in the sum over a head's outputs, for it to have a sign. A softmax's has none.
CHANGE_IN_THE_SUM = 0.05
#: Of the usual size. An advantage is read by dividing by this gradient, which would magnify rounding if it were less.
READABLE_POLICY_GRADIENT = 0.1
#: A normaliser moves every later input of a value layer a little. The changed observation's own moves by about twice
#: the inputs' spread, and by about as much as the largest move.
MOVE_OF_THE_SPREAD, MOVE_OF_THE_LARGEST = 0.15, 0.25

# Credit, as a share of what a changed reward's own step gets.

#: A step is credited from here on. A discount leaves more on a neighbour, and a normaliser spreads less.
CREDITED = 0.3
#: The least credit of a stray step, where nothing spreads a change over the batch, and where something does.
STRAY_CREDIT, STRAY_CREDIT_IN_A_SPREAD = 0.1, 0.5
#: Where a change is spread, so many steps of other envs must be credited. One or two can be, by a rescaling.
FEWEST_STRAYS = 3
#: Where a change is spread, a reward's own step must get this share of the largest change in its batch or episode.
OWN_STEP_STANDS_OUT = 0.12
#: In a policy, the share of rewards whose own step must stand out. Shuffled advantages hit a few by chance.
OWN_STEPS_OF_A_POLICY = 0.4
#: Steps after a reward show the spread. If they differ by this share of the largest change, it cannot be taken off.
UNEVEN_SPREAD = 0.25
#: Credit across an end must be so many times what a running normaliser gave to steps that it cannot reach.
ABOVE_RESCALING = 2
#: Returns are cut short if this share of the four steps before a reward get nothing. A 3-step return leaves half.
UNCREDITED_EARLIER_STEPS = 0.4

# Whether a step's gradient moved. Bystanders are the samples of episodes in which nothing was changed.

#: An effect counts if it shows at more than this share of the steps. A cap in the loss may hide it at some.
MOST_STEPS = 0.5
#: Fewer bystanders give no reliable median.
FEWEST_BYSTANDERS = 8
#: A step must move so many times as far as the median bystander, which only normalisers reach.
ABOVE_BYSTANDERS = 10
#: And so many times as far as the drift of a normalised input explains. That is a high gain, times nearly the largest
#: drift: these are their quantiles.
ABOVE_DRIFT, GAIN_QUANTILE, DRIFT_QUANTILE = 3, 0.75, 0.98
#: And so many times as far as a rescaling of its batch explains.
ABOVE_BATCH_RESCALING = 4
#: Where advantages are normalised, a step's must also move by this share of the most that any in its batch does. A
#: bootstrap moves it about as much as that, and the normaliser of 32 samples by 0.02 of it.
SHARE_OF_THE_LARGEST_MOVE = 0.1
#: A step's own estimate moves its error by 1 - gamma of itself if it is in the target too, and else by all of itself.
CANCELLED_ESTIMATE = 0.5

# How much must have been seen.

#: Ends of episodes, before it is said what never happens at one.
FEWEST_ENDS = 3
#: Steps whose neighbours were trained on while they were not, before that is taken for a rule and not for chance.
FEWEST_STEPS_LEFT_OUT = 8
#: Updates that left a weight or a target as it was. A delayed actor or target moves on every second or third.
FEWEST_IDLE_UPDATES = 4
#: Gradients with no update, before a script is said to make none. Gradients may be accumulated over many batches.
FEWEST_UNAPPLIED_GRADIENTS = 100
#: Only a second update can use the first one's gradient.
FEWEST_UPDATES_TO_CARRY = 2
#: Rows that a script must play after a real end, to have survived it. The crash may come only with the next update.
ROWS_AFTER_AN_END = 50

#: For how many steps the ranks' weights are compared; and for how many, before ranks that have parted are accused.
#: A job that averages its weights only now and then should have done so by then.
STEPS_OF_REPLICAS, STEPS_TO_COME_TOGETHER = 12, 200

# What an action was, by a gradient and by the env.

#: So many samples must differ, and this share. A single one may have a gradient so small that its sign is rounding.
FEWEST_WRONG_ACTIONS, SHARE_OF_WRONG_ACTIONS = 3, 0.01
#: Of a head's samples, the share that must have one pattern of gradients for the head to be read by that pattern.
SAMPLES_IN_A_PATTERN = 0.95
#: Fewer samples give no rank correlation worth the name.
FEWEST_CORRELATED = 20
#: A rank correlation counts from so many times its spread under chance, 1 / sqrt(samples): one in 1,000.
ABOVE_CHANCE = 3.3
#: Two series go together from this rank correlation on. Saturation, or a spread that varies, takes a sound one below 1.
CLEAR_CORRELATION = 0.45
#: Another step's actions explain a gradient if they correlate with it by so much more than its own step's.
BETTER_CORRELATION = 0.3
#: So many samples show a correlation of 0.25, before it is said that there is none.
FEWEST_FOR_NO_CORRELATION = 180
#: An input has no noise if the observation explains all but this share of its spread, where actions keep 10 times more.
NOISELESS = 0.005
#: Between two numbers that are the same but for `float32`'s rounding and a rescaling, as a share of their range.
ACTION_ROUNDING = 1e-5

# Whether the policy that learns is the one that acted.

#: How far rounding takes a ratio from 1, or an output as a share of the outputs' spread, by the precision of the call.
#: Sound `float32` stays under 1e-5 on a CPU. A GPU multiplies with 10 bits, and `bfloat16` has 8.
POLICY_ROUNDING = {"single": 1e-4, "device": 1e-2, "half": 1e-1}
#: An output's rounding also grows with its size, by this share of the above.
ROUNDING_BY_SIZE = 0.1
#: The two differ if this share of the samples is beyond rounding: an inverse tanh may lose the digits of a few.
SAMPLES_OFF = 0.2
#: Or if this share, and so many, are beyond it by this factor. A clip may touch only one action in fifty.
SAMPLES_FAR_OFF, FEWEST_FAR_OFF, FAR_OFF = 0.01, 3, 10
#: The tape's observations keep one distribution, so running statistics settle. Over three rollouts or more, a
#: difference that they cause falls to less than this share. One from a bug stays.
SETTLED = 0.4
#: With more samples that are no observation of the tape, the learner makes some up, as by a mirror image.
MADE_UP_SAMPLES = 0.2
#: Between the largest inputs in acting and in learning. The tape's levels vary by 1.7, and a stack or a batch by less.
OTHER_SCALE = 2
#: So many inputs in acting hold an observation of each sign, even if the policy runs only at some steps.
FEWEST_INPUTS_SIZED = 12

# Whether the old log-probabilities stay old.

#: Once a weight of the policy has moved so far, the ratio must differ from 1 by more than its rounding.
MOVE_THAT_SHOWS, RATIO_ROUNDING = 2e-5, 1e-6
#: Fewer samples may all be ones whose probability happens to stay.
FEWEST_RATIOS = 4

# What the policy sees and remembers. Each is a share of what a changed observation does at its own step.

#: Of the output itself: below it, an output has not changed.
OUTPUT_ROUNDING = 1e-6
#: A smaller trace of another episode may be a normaliser's rounding. A new LSTM or GRU keeps 0.01 or more.
REMEMBERED = 1e-3
#: A drift of the inputs moves the outputs by about its own share, and by a few times that where a memory adds it up.
ABOVE_THE_DRIFT = 10
#: Episodes that must show the same, since a pass for learning may now and then be taken for the one that acted.
FEWEST_EPISODES = 2

# The bounds of the actions, and the noise in them.

#: The share of the range that may stay out of reach at one end. A softsign leaves 0.04, and a bare tanh on ±2 0.25.
OUT_OF_REACH = 0.1
#: Actions have met a limit if a push twice as far adds less than this share to their range. With no limit it adds 0.5.
GROWTH_AT_A_LIMIT = 0.2
#: A larger bound stands for none.
NO_BOUND = 1e6
#: With fewer different values, an action is one of a list, and no output says how far it goes.
FEWEST_VALUES_OF_A_RANGE = 25
#: Of the spread of held actions. Less is no noise of its own, but follows the observation, as with gSDE.
FRESH_NOISE = 0.5
#: Tosses of a fair coin that must all agree, before it is said to be one coin. By chance that is one in a million.
TOSSES = 20

# Padding and replays.

#: Samples of zeros with a gradient. One observation of each env may be zero, as the first under a normaliser is.
FEWEST_PADDED = 4
#: A sample is coupled to its whole batch from this share on, as under the root of a mean, and not to a target.
WHOLE_BATCH = 0.8
#: So many updates in a row on the very same samples. Twin critics may take turns on one batch.
FEWEST_REPEATED_DRAWS = 4
#: A batch is drawn from a replay, and is no whole rollout, if it holds less than this share of the steps so far.
SHARE_OF_A_DRAW = 0.5
#: New steps are not reached if they are drawn less than this share as often as an even draw would, where that would
#: draw so many. A step counts as in the replay once its env has played so many more episodes.
SHARE_OF_NEW_DRAWS, FEWEST_NEW_DRAWS, EPISODES_TO_BE_STORED = 0.1, 60, 2
#: A replay that has taken new steps is said to have stopped only after so many more, since it may take them in chunks.
FEWEST_LATE_STEPS = 200
#: Between a weight's first move and its gradient. Adam's gives about 0.7 in size, and a natural gradient's less.
COSINE_OF_A_DIRECTION = 0.05

# ===== `trial: compare`

#: A gap is a difference if it is this many times what the placebo shows. One placebo is a small sample, and an edit
#: may round otherwise in many more places than each layer's output.
TIMES_THE_PLACEBO = 32
#: Of the weights, or of the whole gradient: a sum rounds by the size of its terms, however small its result is.
UNITS_OF_THE_WHOLE = 2
#: Of a step. Adam's fused and capturable forms take 1 - 0.999 in float32, which is off by up to 6e-5.
STEP_ROUNDING = 2**-13
#: A twin whose gaps are typically more than so many units in the last place may differ by more than rounding.
UNITS_THAT_ARE_NO_ROUNDING = 1000
#: If rounding could explain this share of the gradient, then "the same to rounding" says nothing.
WIDEST_BAND = 1 / 2
#: Rounding may tip a ReLU, a clip or a choice of action at one step. It does not at most of them, and at this many.
STEPS_THAT_ARE_NO_ACCIDENT = 3
#: To move the weights by this share undoes such an accident, and is too little to undo a real difference.
SHAKE = 2**-17

# ===== Language models, in an audit

#: The sine of the angle between a token's gradient and its score, or how far a ratio is from 1. Rounding leaves 1e-5
#: in `float32`. A temperature of 0.9 for 1 gives over 1e-3, even where the model is untrained and its logits are flat.
OTHER_DISTRIBUTION = 3e-4
#: The same in half precision, where the logits of a trained model are off by up to 0.25.
OTHER_DISTRIBUTION_IN_HALF_PRECISION = 0.35
#: Between a log-probability and what the logits give at one temperature: the rounding of a logit of 100.
MISFIT, MISFIT_IN_HALF_PRECISION = 1e-3, 1.0
#: The score of a likelier token is the small difference of two large numbers.
LIKELIEST_TOKEN = 0.9
#: As a share of the largest change at any token. Two twins may add up the same gradients in another order.
SMALLEST_CHANGE = 1e-4
#: As a share of that token's whole gradient, whose rounding is then still far below `OTHER_DISTRIBUTION` of the change.
CLEAR_CHANGE = 0.01
#: As a share of the completion that a raised reward moves most. In a group of two, the other one moves just as far.
MOVED_MOST = 0.9
#: One completion may look wrong by chance, as where a token that was drawn happens to be the padding token.
FEWEST_COMPLETIONS = 2
#: For a claim about how all completions end. A model has one or two tokens to end with, and three would be rare.
FEWEST_ENDINGS = 3
