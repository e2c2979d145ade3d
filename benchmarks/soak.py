"""The small trainer with 32 workers, through 1,000 restarts: what its processes hold on the way. Linux only."""

import logging
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil

from harness.trainer import PPO


def main():
    logging.getLogger("harness").setLevel(logging.ERROR)
    config = {"env": "faulty_envs:CartPoleCrashing", "env_config": {"p_crash": 0.01, "crash_kind": "kill"}}
    driver = psutil.Process()
    with TemporaryDirectory() as folder, PPO(folder, {**config, "workers": 32, "fragment_length": 64}) as trainer:
        for restarts in (100, 400, 700, 1000):
            while trainer.total_num_restored_workers < restarts:
                trainer.train()
            while (
                len(trainer.workers.idle()) < 32 or not trainer.workers._spare
            ):  # no worker is between two lives at a reading
                trainer.workers.poll()
            children, zombies = driver.children(recursive=True), 0
            for child in children:
                with suppress(psutil.Error):
                    zombies += child.status() == psutil.STATUS_ZOMBIE
            held = (
                f"{driver.num_fds()} descriptors, {driver.num_threads()} threads, {driver.memory_info().rss >> 20} MB"
            )
            print(
                f"  {trainer.total_num_restored_workers} restarts: {held}, {len(children)} children, {zombies} zombies"
            )
