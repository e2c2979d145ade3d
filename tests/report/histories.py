"""Large run directories, written directly. The benchmark uses them too."""

import msgspec

from harness.history import events as ev
from harness.history.run_dir import manifest
from harness.scenario.loading import load_one


def write_run(folder, restarts, iterations_in_a_life=1, workers=4):
    """A sound run of about `restarts * (8 + 5 * iterations_in_a_life)` events. Returns their number."""
    scenario = {"name": "large", "workers": workers, "faults": {"p_crash": 0.01, "crash_kind": "kill"}}
    (folder / "journal").mkdir(parents=True)
    (folder / "run.json").write_bytes(manifest(load_one(scenario)))
    with (folder / "journal/1-0.jsonl").open("wb") as file:
        for count, event in enumerate(_events(restarts, iterations_in_a_life, workers), 1):
            event.t = count / 1000
            file.write(msgspec.json.encode(event) + b"\n")
    return count


def _events(restarts, iterations_in_a_life, workers):
    yield ev.Started(witnesses=("callbacks", "restorations", "weights", "steps"))
    yield ev.Published(version=0, weights="0")
    version = 0
    for pid in range(1, restarts + workers + 1):
        earlier, index = divmod(pid - 1, workers)
        process, life = {"worker": index + 1, "pid": pid}, {"worker": index + 1, "life": earlier + 1}
        if pid == restarts + 1:
            yield ev.Healing()
        if earlier:
            yield from (ev.Restored(**process, version=version), ev.Callback(**process))
        yield from (ev.Born(**life, pid=pid), ev.Stepped(**life, healed=pid > restarts))
        for first in range(0, 20 * iterations_in_a_life, 20):
            yield from (ev.Reset(**life, position=first), ev.Reset(**life, position=first + 10))
            segments = [(0, 0, first, 10), (0, 0, first + 10, 10)]
            yield ev.Delivered(**process, steps=20, weights=str(version), segments=segments)
            version += 1
            yield ev.Published(version=version, weights=str(version))
            yield ev.Iteration(n=version, env_steps=20 * version, train_return=version**0.5, weights_finite=True)
        produced = 20 * iterations_in_a_life + 3
        yield (
            ev.Fault(**life, kind="kill", produced=produced)
            if pid <= restarts
            else ev.EnvClosed(**life, produced=produced)
        )
        yield from (ev.WorkerFailed(worker=index + 1, error="it died"), ev.Dropped(**process, steps=3))
    yield from (ev.Closing(), ev.Closed(), ev.Ended())
