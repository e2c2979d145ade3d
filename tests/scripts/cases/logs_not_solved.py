"""A consequence is no report in a log file either.

plan: [{kind: nan_reward, n: 100}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

import logging

from learning import search

logging.basicConfig(filename="train.log", level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
for mean in search():
    logging.info("mean return %.1f", mean)
logging.info("solved" if mean > 40 else "not solved")
