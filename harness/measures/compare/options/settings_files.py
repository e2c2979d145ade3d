"""The options in a YAML or JSON file. To change one replaces its few characters, so the rest parses as it did."""

import json
import re
import warnings
from collections.abc import Iterator
from copy import copy
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from harness.history.options_events import Option
from harness.measures.compare.options.values import as_literal, from_text

_MOST_OPTIONS = 300  # a file with more holds data
_WORDS = {"": None, "~": None, "null": None, "yes": True, "on": True, "no": False, "off": False}
_ANCHORS_AND_TAGS = re.compile(r"(?:[&!]\S*\s*)*")


def options_in(name: str, data: bytes) -> list[Option]:
    text = _text_of(data)
    parsable = text.replace("\t", " ") if name.lower().endswith(".json") else text  # YAML allows no tabs
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            root = YAML(typ="safe", pure=True).compose(parsable)
        options = list(_options_under(root, (), text, set())) if isinstance(root, MappingNode) else []
    except (YAMLError, RecursionError):
        return []
    for option in options:
        option.file = name
    return options if len(options) <= _MOST_OPTIONS else []


def changed(data: bytes, changes: list[tuple[Option, Any]]) -> bytes:
    text = _text_of(data)
    edits: list[tuple[tuple[int, int], Any]] = []
    for option, value in changes:
        is_item_by_item = isinstance(option.value, list) and option.value
        edits += zip(option.spans, value if is_item_by_item else [value], strict=True)
    for (start, end), value in sorted(edits, key=lambda edit: edit[0], reverse=True):
        text = text[:start] + " " * (start == end) + as_literal(value) + text[end:]
    return text.encode(_encoding_of(data), "backslashreplace")


def _encoding_of(data: bytes) -> str:
    """Latin-1 gives any bytes back as they were."""
    encoding = json.detect_encoding(data)
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return "latin-1"
    return encoding


def _text_of(data: bytes) -> str:
    return data.decode(_encoding_of(data))


def _options_under(node: Node, keys: tuple[str, ...], text: str, seen: set[int]) -> Iterator[Option]:
    if id(node) in seen:  # an alias
        return
    seen.add(id(node))
    name = ".".join(keys)
    if isinstance(node, MappingNode):
        for key, child in node.value:
            if child.start_mark.index == child.end_mark.index:  # an empty value is marked where the next key is
                child.start_mark = child.end_mark = copy(key.end_mark)
                child.end_mark.index = text.find(":", key.end_mark.index) + 1 or key.end_mark.index
            yield from _options_under(child, keys if key.value == "<<" else (*keys, str(key.value)), text, seen)
    elif _is_a_value(node):
        yield Option(name=name, spellings=[name], value=_value_of(node), form="file", spans=[_span(node, text)])
    elif isinstance(node, SequenceNode) and all(_is_a_value(item) and id(item) not in seen for item in node.value):
        spans = [_span(each, text) for each in node.value or [node]]
        yield Option(name=name, spellings=[name], value=list(map(_value_of, node.value)), form="file", spans=spans)
    elif isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            yield from _options_under(item, (*keys, str(index)), text, seen)


def _is_a_value(node: Node) -> bool:
    """Not a block of prose, nor an interpolation."""
    return isinstance(node, ScalarNode) and node.style not in ("|", ">") and "${" not in node.value


def _value_of(node: Any) -> Any:
    if node.style:  # quoted. JSON may have split a character into two escapes.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _WORDS.get(node.value.lower(), from_text(node.value))


def _span(node: Node, text: str) -> tuple[int, int]:
    start, end = node.start_mark.index, node.end_mark.index
    prefix = _ANCHORS_AND_TAGS.match(text, start, end)
    assert prefix
    return prefix.end(), end
