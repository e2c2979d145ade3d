"""The manual's path to the faulty stores, for users. Nothing of ours imports it."""

from harness.conformance.stores.faulty import *  # noqa: F403
