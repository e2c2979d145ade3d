"""Its report goes to a log in the temporary folder alone.

plan: [{kind: nan_reward, n: 5}]
must: "pass"
"""

import logging
import math
import tempfile

from playing import act, new_env

logging.basicConfig(filename=f"{tempfile.mkdtemp()}/train.log", level=logging.INFO)
env = new_env()
for step in range(100):
    if not math.isfinite(act(env)[1]):
        logging.warning("dropped step %d", step)
logging.info("done")
