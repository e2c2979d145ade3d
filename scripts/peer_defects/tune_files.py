"""Ray Tune's shifted CSV, and its state file under a hold, with none of the harness but its private cluster."""

import csv
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.private_ray import private_cluster, use_environment


def trainable(config):
    """It fails once. After the restore it reports as many metrics as before, but not the same."""
    from ray import tune

    if tune.get_checkpoint():
        tune.report({"evaluation": 5.5, "loss": 6.5})
        return
    with TemporaryDirectory() as empty:
        tune.report({"loss": 1.5, "reward": 2.5}, checkpoint=tune.Checkpoint.from_directory(empty))
    raise RuntimeError("the node was lost")


def fit_and_restore(folder, name):
    from ray import tune

    tune.Tuner(trainable, run_config=tune.RunConfig(name, folder, verbose=0)).fit()
    return tune.Tuner.restore(f"{folder}/{name}", trainable, resume_errored=True).fit()


def refuse_once(event, arguments, refused=[]):  # noqa: B006
    """What Windows says while a virus scanner has the file open."""
    if (
        event == "os.rename"
        and "basic-variant-state" in str(arguments[1])
        and os.path.exists(arguments[1])
        and not refused
    ):
        refused.append(arguments[1])
        raise PermissionError(13, "[WinError 5] Access is denied", arguments[1])


def main(address):
    import ray

    ray.init(address, log_to_driver=False)
    with TemporaryDirectory() as folder:
        with Path(fit_and_restore(folder, "shifted")[0].path, "progress.csv").open() as file:
            last = list(csv.DictReader(file))[-1]
        print(f"reported evaluation=5.5 and loss=6.5; progress.csv has loss={last['loss']} and reward={last['reward']}")

        os.environ["TUNE_GLOBAL_CHECKPOINT_S"] = "0"  # a short run would otherwise save its state only at its end
        sys.addaudithook(refuse_once)
        try:
            fit_and_restore(folder, "held")
            print("one refused rename of its state file: fit() goes on")
        except Exception as error:
            print(f"one refused rename of its state file: fit() raises {error!r:.100}")
    ray.shutdown()


if __name__ == "__main__":
    with private_cluster(num_cpus=1) as cluster, use_environment(cluster.environment):
        main(cluster.address)
