"""How often a simulated sweep fails against a simulated baseline: with no change, and with a real one."""

from harness.history.verdict import overall
from harness.sweep.regressions import compare
from tests.sweep.test_statistics import sweep

SWEEPS = 500
CHANGES = {
    "no change": {},
    "1.25 times the steps": {"slowdown": 1.25},
    "1.5 times the steps": {"slowdown": 1.5},
    "pass rate from 90% to 50%": {"rate": 0.5},
}


def main():
    for name, change in CHANGES.items():
        pairs = ((sweep(2 * n, seeds=30), sweep(2 * n + 1, seeds=30, **change)) for n in range(SWEEPS))
        print(f"  {name}: {sum(overall(compare(*pair, alpha=0.05)) == 'fail' for pair in pairs)} of {SWEEPS} fail")
