"""What the measures need to know of a leader's trace, which is not kept."""

from pathlib import Path

from faulty_envs.probes.listeners.lockstep import env_data, trace
from harness.history.audit_events import End
from harness.history.compare_events import Traced, TracedEnv, TracedWeight

_FLAGS: dict[End, str] = {"termination": "terminated", "truncation": "truncated"}


def contents_of(recording: Path) -> Traced:
    envs, weights = (trace.Trace(str(recording), kind).streams for kind in (trace.ENVS, trace.WEIGHTS))
    return Traced(envs=list(map(_of_an_env, envs)), weights=list(map(_of_a_weight, weights)), ends=_ends(envs))


def _of_an_env(stream: trace.Stream) -> TracedEnv:
    return TracedEnv(steps=len(stream), at=stream.first["at"], start=env_data.shown(stream.first["start"] or []))


def _of_a_weight(stream: trace.Stream) -> TracedWeight:
    about = {key: stream.first[key] for key in ("name", "shape", "at", "is_whole", "is_shard")}
    has_learnt = any(trace.unpack(entry["gradient"]).any() for entry in stream)
    return TracedWeight(**about, process=stream.process, steps=len(stream), has_learnt=has_learnt)


def _ends(envs: list[trace.Stream]) -> list[End]:
    flags = {
        (end, array) for env in envs for entry in env for end, key in _FLAGS.items() for array, _ in entry.get(key, ())
    }
    return sorted({end for end, array in flags if trace.unpack(array).any()})
