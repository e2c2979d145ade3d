"""Does every option take effect? `effects.py` has the plan, and `docs/options.md` explains it."""
