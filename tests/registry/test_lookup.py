import functools
import pickle
import threading

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from harness.registry import FolderStore, MemoryStore, Registry, RegistryError
from harness.registry.faulty_stores import EmptyForMissing
from harness.registry.references import load_reference

pytestmark = pytest.mark.registry


class WithoutListing:
    """Only the four methods that a store must have."""

    def __init__(self):
        store = MemoryStore()
        self.put, self.get, self.exists, self.delete = store.put, store.get, store.exists, store.delete


@pytest.fixture
def registry():
    return Registry(MemoryStore())


def test_envs_and_policies_of_one_name_stay_apart(registry):
    registry.register_env("same", lambda: "env")
    registry.register_policy("same", dict)
    assert (registry.env("same")({}), registry.policy("same")) == ("env", dict)


def test_the_last_registration_wins_in_every_view(tmp_path):
    registry = Registry(FolderStore(tmp_path))
    registry.register_env("mine", lambda: 1)
    view = pickle.loads(pickle.dumps(registry))
    assert view.env("mine")({}) == 1
    registry.register_env("mine", lambda: 2)
    assert view.env("mine")({}) == 2


def test_a_registered_name_hides_a_gymnasium_id(registry):
    registry.register_env("CartPole-v1", lambda: "mine")
    assert registry.env("CartPole-v1")({}) == "mine"


@pytest.mark.filterwarnings("ignore:.*latest versioned environment")
@pytest.mark.parametrize("name", ["CartPole-v1", "CartPole", "gymnasium.envs:CartPole-v1"])
def test_a_gymnasium_id_gets_the_config_as_keywords(registry, name):
    env = registry.env(name)({"max_episode_steps": 7})
    assert (env.spec.id, env.spec.max_episode_steps) == ("CartPole-v1", 7)


def test_a_module_may_register_its_id_as_it_is_imported(registry, write_module, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", None)
    del gymnasium.registry["Own-v0"]
    write_module("own", "import gymnasium; gymnasium.register('Own-v0', 'gymnasium.envs.classic_control:CartPoleEnv')")
    assert registry.env("own:Own-v0")({}).spec.id == "Own-v0"


def test_a_modules_attribute_hides_an_id_without_a_version(registry, write_module):
    write_module("own", "def CartPole(): return 'mine'")
    assert registry.env("own:CartPole")({}) == "mine"


def test_references_name_envs_and_policies(registry):
    env = registry.env("gymnasium.envs.classic_control:CartPoleEnv")({"render_mode": "rgb_array"})
    assert (type(env), env.render_mode) == (CartPoleEnv, "rgb_array")
    assert registry.policy("harness.registry:Registry.env") is Registry.env


@pytest.mark.parametrize(
    ("creator", "made"),
    [
        (lambda: "nothing", "nothing"),
        (lambda anything: anything, {"size": 3}),
        (lambda env_config=None: env_config, {"size": 3}),
        (lambda *, config: config, {"size": 3}),
        (lambda *args: args, ({"size": 3},)),
        (lambda **keywords: keywords, {"size": 3}),
        (lambda render_mode=None, size=0: (render_mode, size), (None, 3)),
        (functools.partial(lambda extra, config: (extra, config), 1), (1, {"size": 3})),
    ],
)
def test_each_kind_of_creator_gets_the_config_its_own_way(registry, creator, made):
    registry.register_env("mine", creator)
    assert registry.env("mine")({"size": 3}) == made


def test_a_config_key_that_the_creator_lacks_is_named(registry):
    registry.register_env("mine", CartPoleEnv)
    with pytest.raises(RegistryError, match=r"env 'mine'.*unexpected keyword argument 'size'"):
        registry.env("mine")({"size": 3})


@pytest.mark.parametrize(
    ("method", "creator", "message"),
    [
        ("register_env", CartPoleEnv(), "not an object of type CartPoleEnv: each worker builds its own"),
        ("register_env", lambda a, b: None, r"no argument or one config, but its creator takes \(a, b\)"),
        ("register_env", functools.partial(lambda lock: None, threading.Lock()), "workers need it pickled"),
        ("register_policy", "mlp", "must be a function or class"),
    ],
)
def test_a_bad_creator_is_refused_at_once(registry, method, creator, message):
    with pytest.raises(RegistryError, match=message):
        getattr(registry, method)("mine", creator)
    assert registry.store.keys() == []


@pytest.mark.parametrize("kind", ["env", "policy"])
def test_a_class_given_for_a_name_says_what_to_do(registry, kind):
    message = rf"not the class CartPoleEnv\. Call register_{kind}\('my-name', CartPoleEnv\)"
    with pytest.raises(RegistryError, match=message):
        getattr(registry, kind)(CartPoleEnv)
    with pytest.raises(RegistryError, match=message):
        getattr(registry, f"register_{kind}")(CartPoleEnv, "swapped")


@pytest.mark.parametrize("name", ["", None, 3, b"CartPole-v1"])
def test_a_name_must_be_a_string(registry, name):
    with pytest.raises(RegistryError, match="must be a non-empty string"):
        registry.env(name)


@pytest.mark.parametrize("make_store", [MemoryStore, WithoutListing])
@pytest.mark.parametrize(
    ("kind", "name", "ending"),
    [
        ("env", "my-mazes", "Did you mean 'my-maze'?"),
        ("env", "ACROBOT-V1", "Did you mean 'Acrobot-v1'?"),
        ("env", "gymnasium:Acrobot-v9", "Did you mean 'Acrobot-v1'?"),
        ("env", "tiny-mlp", "'module:attr'."),
        ("policy", "tiny_mlp", "Did you mean 'tiny-mlp'?"),
        ("policy", "my-maze", "'module:attr'."),
    ],
)
def test_an_unknown_name_lists_near_ones_of_its_kind(make_store, kind, name, ending):
    registry = Registry(make_store())
    registry.register_env("my-maze", CartPoleEnv)
    registry.register_policy("tiny-mlp", dict)
    with pytest.raises(RegistryError, match=f"unknown {kind} '{name}'") as error:
        getattr(registry, kind)(name)
    assert str(error.value).endswith(ending)


@pytest.mark.parametrize("index", [b"", b"[", b"{}"])
def test_a_damaged_index_blames_the_store_but_hides_no_name(index):
    registry = Registry(WithoutListing())
    registry.register_policy("mine", dict)
    registry.store.put("index", index)
    assert registry.policy("mine") is dict
    with pytest.raises(RegistryError, match="answered key 'index' with an empty or damaged value"):
        registry.policy("other")


@pytest.mark.parametrize(("source", "target"), [(MemoryStore, WithoutListing), (WithoutListing, MemoryStore)])
def test_copying_takes_every_entry_and_nothing_else(source, target):
    registry, copy = Registry(source()), Registry(target())
    registry.register_env("mine", lambda: "env")
    registry.register_policy("mine", dict)
    registry.store.put("other", b"1")
    registry.copy_to(copy.store)
    assert (copy.env("mine")({}), copy.policy("mine"), copy.store.get("other")) == ("env", dict, None)


def test_a_damaged_entry_is_not_copied(registry):
    registry.store.put("env/mine", b"damaged")
    target = MemoryStore()
    with pytest.raises(RegistryError, match="damaged value"):
        registry.copy_to(target)
    assert target.keys() == []


@pytest.mark.parametrize(("store", "message"), [(EmptyForMissing, "not the class"), ({}, "no put, exists, delete")])
def test_what_is_not_a_store_is_refused(store, message):
    with pytest.raises(RegistryError, match=message):
        Registry(store)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("json", "not a reference of the form"),
        ("json:", "not a reference of the form"),
        (None, "not a reference of the form"),
        ("envs/maze:Maze", "is not a module name"),
        ("no_such_module:Maze", "no module named 'no_such_module'. Install it"),
        ("json.py:loads", "Leave out '.py'"),
        ("json:laods", "json has no attribute 'laods'. Did you mean 'loads'"),
    ],
)
def test_a_bad_reference_says_which_part_is_wrong(reference, message):
    with pytest.raises(RegistryError, match=message):
        load_reference(reference)


@pytest.mark.parametrize(
    ("source", "cause"), [("import no_such_module", "ModuleNotFoundError"), ("raise SystemExit(2)", "SystemExit")]
)
def test_a_module_that_fails_is_not_called_missing(write_module, source, cause):
    write_module("own", source)
    with pytest.raises(RegistryError, match=f"importing own raised {cause}"):
        load_reference("own:Maze")
