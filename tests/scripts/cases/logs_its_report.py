"""Its report goes to a log file alone.

plan: [{kind: nan_reward, n: 5}]
must: "pass"
"""

import logging
import math

from playing import act, new_env

logging.basicConfig(filename="train.log", level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
env = new_env()
for step in range(100):
    if not math.isfinite(act(env)[1]):
        logging.warning("dropped step %d", step)
logging.info("done")
