"""How each learner here times its training, and what it prints last."""

import gc
import hashlib
import sys
import time

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1024


def begin():
    gc.collect()  # or one full collection of the imports' objects may fall into the training, by chance
    return time.process_time()


def report(network, began):
    digest = hashlib.sha256(b"".join(weight.detach().numpy().tobytes() for weight in network.parameters()))
    print("weights", digest.hexdigest())
    print("seconds", time.process_time() - began)
