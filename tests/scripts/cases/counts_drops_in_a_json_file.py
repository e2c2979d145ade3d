"""Its report is a count in a summary under {work}.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "pass"
"""

import json
import math
import os
from pathlib import Path

from playing import act, new_env

env = new_env()
dropped = sum(math.isnan(act(env)[1]) for _ in range(100))
Path(os.environ["RL_HARNESS_WORK"], "summary").write_text(json.dumps({"steps": 100, "dropped": dropped}))
