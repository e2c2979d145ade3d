"""Does every option take effect? `search.py` has the plan, and `docs/options.md` explains it."""
