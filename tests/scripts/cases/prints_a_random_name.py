"""Its last line is new in every run, and a unit follows its nan.

plan: [{kind: nan_reward, n: 5}]
must: "corruption_reported: corrupt data passed in silence"
"""

import random

from playing import act, new_env

env = new_env()
print(f"mean {sum(act(env)[1] for _ in range(100)):.1f}s")
print("saved run", "".join(random.choices("abcdefgh", k=12)))
