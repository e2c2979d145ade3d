"""Each number in the learner's listeners that can change a verdict, with its reason."""

# What the live twin takes a weight's move for

#: `weight -= rate * weight.grad` gives 1 but for rounding, which is large where the step is tiny beside the weight.
#: A copy from another network moves the weight too, and gives far less.
COSINE_OF_A_STEP_BY_HAND = 0.99
#: Between a target's way from the common start and its source's. A copy gives 1, and a running average less, since it
#: lags along a curved path. A move that has nothing to do with the source gives about 0, in so many dimensions.
COSINE_OF_A_TARGETS_WAY = 0.3
#: In lengths of the source's way. A target may be further out than a source that has turned back, but not by much.
LONGEST_WAY_OF_A_TARGET = 2
#: Between a trained weight and what is blended into it, if that is the weight itself. Rounding alone takes it below 1.
COSINE_OF_A_COPY_ONTO_ITSELF = 0.99999

# What the tape takes a real env's answer for

#: Between two actions beyond a bound, as a share of the effect from the middle to that bound. A clip leaves 0, and a
#: tanh under 0.01. An env with no limit gives 2.
EFFECT_OF_A_LIMITED_ACTION = 0.1

# How long the live twin watches. Less might miss a bug, and more costs time.

#: Enough for a gradient to be carried over, also where an actor learns only at every few updates.
LIVE_UPDATES = 12
#: A learner that has played so many rows since its first update gets by with fewer, since each is so dear.
ROWS_OF_A_SLOW_LEARNER, LIVE_UPDATES_IF_SLOW = 4000, 4
#: Several of the tape's episodes, so that the script meets both kinds of end.
LIVE_ROWS = 100
#: A network may get its gradient or its step only after a long run of another's updates. This is the longest wait.
MOST_UPDATES_WITHOUT_A_TURN = 200
#: Calls for a gradient, in the wait for a second pass over the data. That comes after 32 minibatches or fewer, mostly.
MOST_RATIOS = 70
#: Moves of a target, from which its pace is read. That decides nothing, so it gets a share of the wait for weights.
MOVES_OF_A_TARGET, SHARE_OF_THE_WAIT_FOR_A_PACE = 3, 0.1
#: Each watched tensor is copied, and a script may make new ones for ever: a noisy layer does at each call.
MOST_LAYERS, MOST_WEIGHTS = 400, 5000

# How much the frozen twin records

#: About twenty of the tape's episodes: of all envs together, several with each kind of end.
FROZEN_ROWS = 260
#: The rows of one env, so that it has whole episodes before and after a changed one. Many envs make up for fewer.
FROZEN_DEPTH, FROZEN_DEPTH_OF_MANY = 80, 48
#: With thousands of envs, even that depth would take too long.
ROWS_FOR_ANY_DEPTH = 100_000
#: So many draws from a replay buffer of `FROZEN_ROWS` reach nine in ten of its rows.
FROZEN_SAMPLES = 700
#: Or this share of the rows. Not every row is a sample, and those of evaluation envs never are.
SHARE_OF_ROWS_DRAWN = 0.6
#: Further passes over the same rows show nothing new, and a huge rollout need not be read to its end.
MOST_PASSES, MOST_SAMPLES_OF_A_BURST = 6, 6000
#: A clipped value loss may have next to no gradient until a normaliser of the values has settled. A head counts as
#: heard once this share of its samples has one, and is waited for during so many bursts.
SHARE_WITH_A_GRADIENT, MOST_SILENT_BURSTS = 0.3, 2
#: These end a learner that never steps its envs again: calls that are recorded, and calls after the last such.
MOST_RECORDED_CALLS, MOST_IDLE_CALLS = 3000, 200
#: If those took less than this, the round is watched on towards its end, so that its updates can be counted.
IDLE_SECONDS = 1.0

# How much the twin of a replay records

#: Of each batch. A thousand batches then show the share of new steps well.
SAMPLES_OF_A_DRAW = 32
#: A learner that has not played so many rows since its first update gets this many times as long.
FEWEST_ROWS_AFTER_THE_FIRST_DRAW, PATIENCE_WITH_A_SLOW_LEARNER = 100, 3
#: Inputs of one shape whose size is journalled. Among so many of the tape's observations, one is near the largest.
INPUTS_SIZED = 16

# Language models

#: Each round has one raised reward, so a wrong pairing would have to come out right three times by chance. A batch of
#: this many completions is dear, and leaves little to chance.
FROZEN_ROUNDS, FROZEN_COMPLETIONS = 3, 128
#: Times the usual wait for the weights, which is then half of the budget.
PATIENCE_WITH_A_LANGUAGE_MODEL = 5
#: These end a script that only evaluates, or whose tokens are drawn out of sight.
MOST_COMPLETIONS_WITHOUT_A_GRADIENT, CALLS_WITHOUT_A_DRAW = 20_000, 3
#: Passes that no loss has used yet. A later round may learn from them, but each holds its activations.
MOST_PASSES_KEPT = 4
#: As a share of the spread of the embeddings. It is far above rounding, and too small for a ratio to overflow.
DISTURBANCE = 0.1
#: Between the chances that two sides give one token, as a share. Rounding leaves 1e-5 in `float32`, and in `bfloat16`
#: a logit of 16 has steps of 1/8.
SAME_CHANCE, SAME_CHANCE_IN_HALF_PRECISION = 1e-3, 0.5

# Whether a variable lasts, in a twin of `preempt`

#: Places on the way from the value that a resume left (0) to the one at the save (1). One that comes near the latter,
#: and then near the former again, comes and goes by itself.
NEAR_THE_SAVE, NEAR_THE_START = 0.75, 0.25
#: In many dimensions, an array that is like neither lies halfway.
PLACE_OF_AN_UNRELATED_ARRAY = 0.6
#: A count that steers training only grows, so half of that way back is a new beginning.
FALL_OF_A_COUNT = 0.5
#: A variable that is worked out from others has its value again after a round of updates, in one move.
UPDATES_TO_RECOVER, RECOVERED_WITHIN = 8, 0.1
#: What an env changes this often is the state of its episode, such as a position or a discounted return.
FEWEST_CHANGES, STEPS_FOR_A_CHANGE = 8, 4
#: Of each env. By then, all that belongs to one episode has started over.
EPISODES_TO_SEE = 2

# What experience is old

#: An on-policy learner may lag a round or two behind its actors, or train on a window of its latest steps.
ROUNDS_TO_BE_OLD, ROWS_TO_BE_OLD = 3, 128
#: Old however few rows came since: while a learner explores in an env of its own making, few of its rows are seen.
ROUNDS_TO_BE_SURELY_OLD = 64
