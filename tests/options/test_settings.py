"""Files of settings, the values that are tried, and the names that `allow` takes."""

import json

import pytest
from ruamel.yaml import YAML

from harness.history.options_events import ConstantsCompared, Option
from harness.measures.compare.options import settings_files
from harness.measures.compare.options.names import allowed_among
from harness.measures.compare.options.values import values_for
from harness.scenario.model import ScenarioError

TEXT = """\
# café
base: &base
  lr: &lr 5e-4  # a comment
  anneal: yes
algo:
  <<: *base
  critic_lr: *lr
  kl:
  name: 'a: b'
  eps: !!float 1
  hidden:
    - 64
    - 32
  layers: [{size: 3}]
  out: ${name}/x
"""


def option(name, value=0, **fields):
    return Option(name=name, spellings=[name, *fields.pop("others", ())], value=value, form="equals", **fields)


def with_all_changed(name, data):
    options = settings_files.options_in(name, data)
    changes = [(each, values_for(each, ConstantsCompared(), options)[0]) for each in options]
    return [each.name for each in options], settings_files.changed(data, changes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_yaml_file_keeps_all_but_the_changed_values(encoding, newline):
    names, changed = with_all_changed("a.yaml", TEXT.replace("\n", newline).encode(encoding))
    assert names == ["base.lr", "base.anneal", "algo.kl", "algo.name", "algo.eps", "algo.hidden", "algo.layers.0.size"]
    assert changed.startswith(f"# café{newline}base: &base{newline}  lr: &lr 1.0e-09  # a comment".encode(encoding))
    assert YAML(typ="safe", pure=True).load(changed.decode(encoding))["algo"] == {
        "lr": 1e-9,
        "anneal": False,
        "critic_lr": 1e-9,
        "kl": 1,
        "name": "a: b-zqxad",
        "eps": 2.0,
        "hidden": [1, 1],
        "layers": [{"size": 1}],
        "out": "${name}/x",
    }


@pytest.mark.parametrize("layout", [{"indent": "\t"}, {"separators": (",", ":")}])
def test_a_json_file_stays_json(layout):
    text = json.dumps({"a": {"lr": 5e-4, "on": True, "text": "0.5", "none": [], "é": "\U0001f600"}}, **layout)
    changed = json.loads(with_all_changed("a.json", text.encode("utf-8-sig"))[1])
    assert changed == {"a": {"lr": 1e-9, "on": False, "text": "1e-09", "none": [1], "é": "\U0001f600-zqxae"}}


@pytest.mark.parametrize("data", [b"", b"[1, 2]", b"a: [", b"\x00\xff\xfe", b"a: 1\n---\nb: 2"])
def test_what_is_no_mapping_has_no_options(data):
    assert settings_files.options_in("a.yaml", data) == []


def test_a_word_that_the_code_looks_for_is_tried():
    named, renamed = option("--loss", "mse"), option("--activation", "tanh")
    compared = ConstantsCompared(equals=[("loss", "huber"), ("kind", "relu")])
    assert values_for(named, compared, [named, renamed]) == ["huber", "mse-zqxaa"]
    checked = ConstantsCompared(equals=compared.equals, limits=[("loss", "mse"), ("loss", "huber")])
    assert values_for(named, checked, [named]) == ["huber"]
    assert values_for(renamed, compared, [named, renamed]) == ["tanh-zqxab", "relu"]


def test_a_number_stays_in_the_range_that_the_code_demands():
    share, count = option("--gae-lambda", 0.95), option("--epochs", 4)
    compared = ConstantsCompared(limits=[("gae_lambda", 0), ("gae_lambda", 1), ("epochs", 0)])
    assert values_for(share, compared, [share, count]) == [1e-9, 1 - 1e-9, 0.475]
    assert values_for(count, compared, [share, count]) == [1, 1000]


OPTIONS = [option("--gae-lambda", others=["-l"]), option("algo.gamma"), option("actor.lr"), option("critic.lr")]


@pytest.mark.parametrize("spelling", ["--gae-lambda", "gae_lambda", "--GAE_LAMBDA=0.9", "-l", " gae-lambda"])
def test_other_spellings_are_allowed(spelling):
    assert allowed_among(OPTIONS, [spelling]) == {"--gae-lambda"}


def test_a_key_is_allowed_by_its_end_unless_that_is_ambiguous():
    assert allowed_among(OPTIONS, ["gamma,--actor.lr"]) == {"algo.gamma", "actor.lr"}
    with pytest.raises(ScenarioError, match=r"did you mean 'actor\.lr' or 'critic\.lr'"):
        allowed_among(OPTIONS, ["lr"])
