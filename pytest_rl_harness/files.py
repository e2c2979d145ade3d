"""Which files are scenarios. Other tools use the name `*.scenario.yaml` too, so the keys decide."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

SUFFIXES = (".scenario.yaml", ".scenario.yml", ".scenario.json")

#: A scenario's keys: those that any tool's file might have, and those that point to ours.
COMMON_KEYS = {"version", "name", "tags", "target", "command", "env", "seed", "options", "expect", "scratch"}
TELLING_KEYS = {
    *("algorithm", "env_config", "num_agents", "workers", "envs_per_worker", "faults", "budget"),
    *("trial", "resume_command", "twin", "start_method", "reach", "against", "other_command", "each_option"),
    *("signal", "signal_to", "reward"),
}
_OUR_WORDS = r"\b(p_crash|p_stall|(crash|stall)_after_n_steps|env_steps|min_return|min_faults|fails_fast|env_config)"
_ENOUGH_BYTES = 16 * 1024


def is_run_dir(folder: str | os.PathLike[str]) -> bool:
    """A `run.json` alone may be the user's own."""
    return os.path.isfile(os.path.join(folder, "run.json")) and os.path.isdir(os.path.join(folder, "journal"))


def is_ours(path: Path) -> Literal["yes", "if valid", "no"]:
    """A scenario with a mistake in it is still ours, or its test would vanish in silence."""
    from difflib import get_close_matches

    try:
        with path.open("rb") as file:
            raw = file.read(_ENOUGH_BYTES)
    except OSError:
        return "if valid"
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    if re.search(_OUR_WORDS, text):
        return "yes"
    outline = _outline(text)
    if outline is None:
        return "no"
    if any(len(inner & {"run", "config", "stop"}) > 1 for inner in outline.values()):  # one of RLlib's experiments
        return "yes"
    meant = [next(iter(get_close_matches(key.lower(), COMMON_KEYS | TELLING_KEYS, 1, 0.8)), None) for key in outline]
    telling, unknown = sum(key in TELLING_KEYS for key in meant), meant.count(None)
    if telling > unknown:
        return "yes"
    return "no" if unknown else "if valid"


def _outline(text: str) -> dict[str, set[str]] | None:
    """Each top-level key with the words just below it, as far as the text parses. None unless it is a mapping."""
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import YAMLError

    outline: dict[str, set[str]] | None = None
    depth, key, at_key = 0, "", True
    with suppress(YAMLError):
        for event in YAML(typ="safe", pure=True).parse(text.replace("\t", " ")):
            if outline is None:
                if isinstance(event, events.MappingStartEvent):
                    outline, depth = {}, 1
                elif isinstance(event, events.NodeEvent):
                    break
                continue
            if depth == 1 and isinstance(event, events.NodeEvent):
                if at_key:
                    key = str(getattr(event, "value", ""))
                    outline[key] = set()
                at_key = not at_key
            elif depth == 2 and isinstance(event, events.ScalarEvent):
                outline[key].add(event.value)
            depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
            if not depth:
                break
    return outline
