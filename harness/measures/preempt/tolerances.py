"""The numbers that decide `replay_kept`, `variables_kept` and `survives_lost_rank`, each with its reason."""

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
