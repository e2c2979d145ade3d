"""Read a digest, as `faulty_envs.probes.taps.learner.digests` writes it."""

from faulty_envs.probes.taps.learner.digests import PRECISIONS


def shape(digest: str) -> str:
    return digest.partition(":")[0]


def exact(digest: str) -> str:
    """The part that stands for the numbers as they are."""
    return ":".join(digest.split(":")[:2])


def forms(digest: str) -> dict[str, str]:
    """What `exact` may give after a save and a load, each with the precision that leads to it, or else ""."""
    size, *checksums = digest.split(":")
    found = {f"{size}:{checksum}": precision for checksum, precision in zip(checksums[1:], PRECISIONS, strict=False)}
    return found | {exact(digest): ""}


def comes_from(new: str, old: str) -> bool:
    """As it was, or rounded to a lower precision."""
    return exact(new) in forms(old)


def state_comes_from(new: dict[str, str], old: dict[str, str]) -> bool:
    return new.keys() == old.keys() and all(comes_from(new[key], old[key]) for key in old)
