"""What a script writes shows an effect, unless it is only an echo of the settings, or differs by itself."""

import json
import pickle
import zipfile

import pytest

from harness.history import options_events as oe
from harness.history.model import History
from harness.measures.compare.options import echoes
from harness.measures.compare.options.changes import Change
from harness.scenario.model import Scenario

SETTINGS = {"lam": 0.95, "every": 10, "anneal": True, "kl": None, "hidden": [64, 64], "name": "first"}
CHANGED = {"lam": 1e-9, "every": 1, "anneal": False, "kl": 0.5, "hidden": [1, 1], "name": "first-zqxaa"}
OPTIONS = {
    key: oe.Option(name=key, spellings=[key], flag=key, value=old, form="equals") for key, old in SETTINGS.items()
}
WORK = "<work begins>\n"


def has_an_effect(tmp_path, key, script):
    """`script` is given the settings, the number of the run and its folder. It returns what it prints."""
    outputs = []
    for run, settings in enumerate([SETTINGS] * 2 + [SETTINGS | {key: CHANGED[key]}] * 2):
        folder = tmp_path / key / str(run)
        (folder / "scratch").mkdir(parents=True)
        before, _, after = script(settings, run, folder / "scratch").rpartition(WORK)
        (folder / "output.txt").write_bytes((before + after).encode())
        began = oe.WorkBegan(printed=len(before), sizes={})
        outputs.append(echoes.Output(History(Scenario(), [began], folder=folder)))
    change = Change(OPTIONS[key], CHANGED[key])
    is_a_label = echoes.uses_as_a_label(change, outputs[2], list(OPTIONS.values()))
    return is_a_label or echoes.differs([change], outputs[:2], outputs[2:], [])


def checkpoint(settings, run, folder):
    with zipfile.ZipFile(folder / "model.pt", "w") as archive:
        archive.writestr("data.pkl", pickle.dumps({"args": settings, "time": run}))
        archive.writestr("data/0", bytes(range(9)))
    return ""


def saved_table(settings, run, folder):
    rows = [["step", "seconds", *settings], *([step, run / 10, *settings.values()] for step in range(3))]
    (folder / "log.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    return ""


ECHOES = {
    "a dict": lambda s, run, _: f"{s}\n",
    "JSON": lambda s, run, _: json.dumps(s, indent=2),
    "a table": lambda s, run, _: "\n".join(f"|{key:<9}|{value!s:>20}|" for key, value in s.items()),
    "other formats": lambda s, run, _: f"λ={s['lam']:.1f} {s['lam']:.2e} schedule {'on' if s['anneal'] else 'off'}",
    "the command": lambda s, run, _: " ".join(f"--{key}={s[key]}" for key in s if s[key] != SETTINGS[key]),
    "a derived number": lambda s, run, _: f"of {5000 // s['every']}\n{WORK}round 3/{5000 // s['every']}",
    "times and names": lambda s, run, _: f"{['red', 'blue', 'pink', 'tan'][run]}-cat 9f{run}c0de1 took {run}.5 s {s}",
    "a progress bar": lambda s, run, _: "\rtraining 5%" * (run + 1),
    "a checkpoint": checkpoint,
    "a saved table": saved_table,
}
EFFECTS = {
    "more lines": ("every", lambda s, run, _: "".join(f"step {n} {run}s\n" for n in range(0, 30, s["every"]))),
    "a line": ("anneal", lambda s, run, _: f"{s}\n" + "the network has two layers\n" * s["anneal"] + WORK),
    "its own name": ("anneal", lambda s, run, _: "anneal on\n" * s["anneal"]),
    "a number": ("every", lambda s, run, _: f"took {run} s, mean {s['every'] * 3.7}"),
    "a label": ("name", lambda s, run, _: f"{s}\nname: {s['name']}\n"),
    "a path": ("name", lambda s, run, _: f"saved to runs/{s['name']}"),
    "a binary file": ("lam", lambda s, run, folder: " " * (folder / "x").write_bytes(bytes([0, s["lam"] > 0.5]))),
}


@pytest.mark.parametrize("script", ECHOES.values(), ids=list(ECHOES))
def test_an_echo_is_no_effect(tmp_path, script):
    assert [key for key in SETTINGS if has_an_effect(tmp_path, key, script)] == []


@pytest.mark.parametrize(("key", "script"), EFFECTS.values(), ids=list(EFFECTS))
def test_any_other_change_in_the_output_is_one(tmp_path, key, script):
    assert has_an_effect(tmp_path, key, script)
