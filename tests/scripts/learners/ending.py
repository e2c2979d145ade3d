"""What each learner here prints last."""

import hashlib
import sys
import time

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1024


def report(network, began):
    digest = hashlib.sha256(b"".join(weight.detach().numpy().tobytes() for weight in network.parameters()))
    print("weights", digest.hexdigest())
    print("seconds", time.process_time() - began)
