"""Parse YAML and JSON as people save them, within stated limits."""

import codecs
import json
import warnings
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.resolver import VersionedResolver

from faulty_envs.errors import ConfigError

MAX_BYTES = 512 * 1024
MAX_DEPTH = 32
MAX_ALIASES = 100
MAX_VALUES = 200_000
MAX_CHARACTERS = 4 * MAX_BYTES  # once the aliases are expanded

# Under these keys `1.10`, `007` and `5e-4` are the text that was typed.
_TEXT_KEYS = ("name", "tags", "command", "resume_command", "other_command", "against", "env", "reward", "target")
# YAML 1.2 takes these for text. RLlib reads YAML 1.1, and nobody who gives an env `no` means a string that is true.
_OLD_BOOLEANS = {form(word) for word in ("yes", "no", "on", "off") for form in (str.lower, str.title, str.upper)}
_TEXT = "tag:yaml.org,2002:str"


def read_document(path: Path) -> Any:
    """The file's data. Raises a ConfigError, to which the caller adds the file's name."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError("", f"cannot be read: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError("", f"the file is larger than the size limit of {MAX_BYTES // 1024} KiB")
    if path.suffix.lower() == ".py":
        from harness.scenario.rllib_python import read_python_experiment

        return read_python_experiment(path, raw)
    text = _decode(raw).lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    data = _json(text) if path.suffix.lower() == ".json" and text.strip() else _yaml(text)
    if data is None:
        raise ConfigError("", "the file is empty")
    return data


def _decode(raw: bytes) -> str:
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and not raw.startswith(codecs.BOM_UTF8):
            return raw.decode("cp1252", errors="replace")  # what Windows calls ANSI
        raise ConfigError("", f"is not valid {encoding} text at byte {error.start}") from None


def _json(text: str) -> Any:
    try:
        data = json.loads(text, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise _too_deep() from None
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError("", f"is not valid JSON: {error}") from None
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        level = [v for x in level if isinstance(x, dict | list) for v in (x.values() if isinstance(x, dict) else x)]
    if level:
        raise _too_deep()
    return data


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ConfigError(key, "duplicate key")
        data[key] = value
    return data


class _Resolver(VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_plain = kind is nodes.ScalarNode and implicit[0]
        return super().resolve(kind, "true" if is_plain and value in _OLD_BOOLEANS else value, implicit)


class _Constructor(SafeConstructor):
    def flatten_mapping(self, node: Any) -> Any:
        for key, _ in node.value:
            _keep_word(key)
        return super().flatten_mapping(node)

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        if key in mapping:
            raise ConfigError(str(key), f"duplicate key on line {key_node.start_mark.line + 1}")
        return True


_Constructor.add_constructor("tag:yaml.org,2002:python/tuple", SafeConstructor.construct_yaml_seq)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _yaml(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver, yaml.Constructor = _Resolver, _Constructor
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", YAMLWarning)
            _check_limits(text)
            root = yaml.compose(text)
            if root is None:
                return None
            _keep_text(root)
            return yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        hint = "; indent with spaces, not tabs" if "'\\t'" in cause else ""
        hint += "; the file has no-break spaces, which YAML does not take for spaces" if "\xa0" in text else ""
        raise ConfigError("", f"{line}not valid YAML: {cause}{hint}") from None
    except ConfigError:
        raise
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise ConfigError("", f"not valid YAML: {' '.join(str(error).split())}") from None


def _check_limits(text: str) -> None:
    """Measure the document as its aliases would expand it, before anything is built."""
    open_nodes: list[tuple[str | None, int, int]] = []
    sizes: dict[str | None, tuple[int, int]] = {}  # by anchor: its values and characters
    values = characters = aliases = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in open_nodes):
                raise ConfigError("", f"the alias *{event.anchor} contains itself")
            its_values, its_characters = sizes.get(event.anchor, (1, 0))
            aliases += 1
            values += its_values
            characters += its_characters
        elif isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, values_before, characters_before = open_nodes.pop()
            sizes[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, events.ScalarEvent):
            sizes[event.anchor] = 1, len(event.value)
            values += 1
            characters += len(event.value)
        if len(open_nodes) > MAX_DEPTH:
            raise _too_deep()
        if aliases > MAX_ALIASES or values > MAX_VALUES:
            raise ConfigError("", f"passes the limit of {MAX_ALIASES} aliases, or {MAX_VALUES:,} values with them")
        if characters > MAX_CHARACTERS:
            raise ConfigError("", f"its aliases expand to more than the limit of {MAX_CHARACTERS:,} characters")


def _keep_text(root: nodes.Node) -> None:
    for key, value in root.value if isinstance(root, nodes.MappingNode) else ():
        if key.value in _TEXT_KEYS:
            for node in value.value if isinstance(value, nodes.SequenceNode) else [value]:
                if isinstance(node, nodes.ScalarNode) and not (node is value and node.tag.endswith(":null")):
                    node.tag = _TEXT
        elif key.value == "options" and isinstance(value, nodes.MappingNode):
            for _, option in value.value:  # each has a type, which says whether `off` is text
                _keep_word(option)


def _keep_word(node: nodes.Node) -> None:
    if isinstance(node, nodes.ScalarNode) and node.value in _OLD_BOOLEANS:
        node.tag = _TEXT


def _too_deep() -> ConfigError:
    return ConfigError("", f"nesting passes the limit of {MAX_DEPTH} levels")


def to_yaml(data: Any) -> str:
    """YAML with each innermost list or mapping on one line, in the order given."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.Resolver = _Resolver  # so that the text `no` is quoted
    yaml.width = 200
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(json.loads(json.dumps(data)), text)
    return text.getvalue()
