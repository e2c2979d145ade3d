"""Every number that an audit's verdicts are decided by, with its reason."""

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

#: The share of a batch that must be recognised. The rest may be padding, and fewer may match by chance.
NAMED_SAMPLES = 0.3
#: The share of a negation by which running statistics may move an input.
INPUT_BLUR = 0.3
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
