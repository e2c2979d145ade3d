"""A keeper imports this before torch, so that no optimizer of a warm script imports torch's compiler."""

from faulty_envs.probes.preempt import quick_start

quick_start.install()
