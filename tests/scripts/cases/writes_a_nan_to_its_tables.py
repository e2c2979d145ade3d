"""The NaN shows in its metrics, as a word or as an empty cell.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

import json
import math
from pathlib import Path

from playing import act, new_env

env = new_env()
rewards = [act(env)[1] for _ in range(100)]
Path("metrics.csv").write_text("".join(f"train,{'' if math.isnan(each) else each}\n" for each in rewards))
Path("model.json").write_text(json.dumps({f"w{'abcdefghij'[i % 10]}": [sum(rewards) / 7] * 900 for i in range(10)}))
