"""`python -m benchmarks [NAME...]`, from the checkout's root, on a quiet machine. It prints figures and judges none."""

import sys
from importlib import import_module

NAMES = (
    "speed",
    "images",
    "idle_step",
    "probes",
    "guard",
    "preempt",
    "large_history",
    "plugin_cost",
    "soak",
    "audit",
    "compare",
    "edits",
    "shrinking",
    "false_alarms",
    "gate",
    "sweep_cost",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        print(f"\n{name}", flush=True)
        import_module(f"benchmarks.{name}").main()
