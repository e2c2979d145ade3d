import json

import jsonschema
import pytest

from harness import ScenarioError
from harness.scenario.files import read_document, to_yaml
from harness.scenario.loading import load, load_one, shipped, to_data
from harness.scenario.model import json_schema

CLEAN = "algorithm: ppo\nfaults:\n  p_crash: 0.0005\n  crash_after_n_steps: [3, 9]\nbudget: {env_steps: 3000}\n"
BOMB = "options:\n  a0: &a0 [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)
LONG_TEXT_BOMB = f"options:\n  a0: &a0 {'x' * 100_000}\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 33)}]\n" for n in range(1, 4)
)


def read(tmp_path, raw, name="s.scenario.yaml"):
    (tmp_path / name).write_bytes(raw if isinstance(raw, bytes) else raw.encode())
    return load_one(tmp_path / name).scenario


@pytest.mark.parametrize(
    "raw",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        ("# caf\xe9\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.0005", "5e-4"),
        CLEAN.replace("3000", "3_000"),
        CLEAN.replace("3000", "3e3"),
        CLEAN.replace("ppo", "PPO"),
        CLEAN.replace("[3, 9]", "!!python/tuple [3, 9]"),
        f"---\n{CLEAN}seed:\n...\n",
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, raw):
    scenario = read(tmp_path, raw)
    assert scenario == read(tmp_path, CLEAN)
    assert (scenario.name, scenario.faults.p_crash, scenario.budget.env_steps) == ("s", 0.0005, 3000)


def test_json_reads_like_yaml(tmp_path):
    clean = read(tmp_path, CLEAN)
    assert read(tmp_path, json.dumps(to_data(clean), indent="\t").encode("utf-16"), "s.scenario.json") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("# nothing\n", "the file is empty"),
        ("seed: 1\nseed: 2", "seed: duplicate key on line 2"),
        ("worker: 2", "worker: unknown key; did you mean 'workers'"),
        ("faults: {p_crash: 2}", "faults.p_crash: must be at most 1"),
        ("faults: {p_crash: 1, crash_on_worker_indices: [7]}", "crash_on_worker_indices: no such worker"),
        ("faults: {plan: [{kind: kill, worker: 4}]}", r"faults.plan\[0\].worker: no such worker"),
        ("workers: 100000", "workers: must be at most 256"),
        ("version: 2", "version: this release reads version 1"),
        ("env_config: {limits: [1, .inf]}", r"env_config.limits\[1\]: inf would arrive as None"),
        ("faults: {plan: [{kind: raise, at: learner}]}", "set expect.outcome: fails_fast"),
        ("faults: {plan: [{kind: raise, at: learner, worker: 1}]}", "in the learner hits no worker"),
        ("- a", "expected keys and values"),
        ("seed:\xa01\nworkers: 2", "no-break spaces"),
        ("a:\n\tb: 1", "indent with spaces"),
        ("env: !!python/object/apply:os.getcwd []", "not valid YAML"),
        pytest.param("#" * 600_000, "size limit", id="size"),
        pytest.param("options: " + "[" * 5000, "nesting passes the limit", id="nesting"),
        pytest.param(BOMB, "aliases", id="aliases"),
        pytest.param(LONG_TEXT_BOMB, "aliases expand to more than", id="aliases of long text"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cause(tmp_path, text, message):
    with pytest.raises(ScenarioError, match=rf"s\.scenario\.yaml: .*{message}"):
        read(tmp_path, text)


def test_numbers_stay_text_where_text_is_meant(tmp_path):
    scenario = read(tmp_path, "name: 1.10\ncommand: [python, train.py, --lr, 5e-4, 007]")
    assert (scenario.name, scenario.target, scenario.command[-2:]) == ("1.10", "command", ("5e-4", "007"))
    assert read(tmp_path, "command: [python, {seed}, {work}]").command == ("python", "{seed}", "{work}")


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_scenario_fits_the_schema_and_survives_writing(tmp_path, name):
    jsonschema.validate(read_document(shipped()[name]), json_schema())
    [job] = load(name)
    assert read(tmp_path, to_yaml(to_data(job.scenario))) == job.scenario


@pytest.mark.parametrize("data", [{"worker": 1}, {"faults": {"p_crash": 2}}, {"faults": {"plan": [{"kind": "x"}]}}])
def test_the_schema_refuses_what_the_reader_does(data):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json_schema())


def test_no_and_off_are_false_unless_text_is_meant(tmp_path):
    text = """
        name: no
        command: [python, train.py, --cuda, off]
        options: {policy: off, config: {use_gae: no}}
        env_config: {a: no, b: [Off, ON, yes], on: {c: NO}, quoted: "no", tagged: !!str off, letter: n}
    """
    scenario = read(tmp_path, text)
    assert (scenario.name, scenario.command[-1]) == ("no", "off")
    assert scenario.options == {"policy": "off", "config": {"use_gae": False}}
    booleans = {"a": False, "b": [False, True, True], "on": {"c": False}}
    assert scenario.env_config == booleans | {"quoted": "no", "tagged": "off", "letter": "n"}
    assert read(tmp_path, to_yaml(to_data(scenario))) == scenario


def test_a_training_script_is_not_taken_for_a_scenario(tmp_path):
    with pytest.raises(ScenarioError, match=r"train\.py: is Python.*give it as a scenario's command"):
        read(tmp_path, "raise SystemExit('it must not run')", "train.py")


def test_an_emoji_in_jsons_escapes_is_whole_in_yaml_too(tmp_path):
    assert read(tmp_path, json.dumps({"name": "🙂", "env_config": {"🙂": ["🙂"]}})).env_config == {"🙂": ["🙂"]}


@pytest.mark.parametrize(
    ("data", "key"),
    [
        ({"name": "\ud800"}, "name"),
        ({"env_config": {"a": [1, "\udc00"]}}, r"env_config\.a\[1\]"),
        ({"options": {"\ud800": 1}}, "options"),
        ({"command": ["python", "caf\udce9"]}, r"command\[1\]"),
    ],
    ids=range(4),
)
def test_a_lone_surrogate_is_bad_input(tmp_path, data, key):
    for source in (lambda: read(tmp_path, json.dumps(data)), lambda: load(data)):
        with pytest.raises(ScenarioError, match=f": {key}: .* lone surrogate"):
            source()
