"""`python -m harness` is `rl-harness`."""

from harness.cli import main

if __name__ == "__main__":
    main()
