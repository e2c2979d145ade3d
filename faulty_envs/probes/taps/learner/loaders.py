"""Data loaders: each batch that one gives."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from faulty_envs.probes.taps.learner import digests
from faulty_envs.probes.taps.learner.library import torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import wrapping


class Pass(NamedTuple):
    """How far one pass over a dataset has come."""

    dataset_id: int
    batches: int
    first_batch: int  # a checksum
    shuffled: int  # the dataset's length if torch's own sampler shuffles it, which cannot begin halfway; otherwise 0


_passes: WeakKeyDictionary[Any, Pass] = WeakKeyDictionary()  # by iterator


def _give_batch(real: Callable[[Any], Any], iterator: Any) -> Any:
    batch = real(iterator)
    count = iterator._num_yielded
    if count == 1 or iterator not in _passes:  # with lasting workers, one iterator serves every pass
        checksum = zlib.crc32(ascii(list(_digests_in(batch))).encode())
        _passes[iterator] = Pass(id(iterator._dataset), count, checksum, _shuffled_length(iterator))
    batch_given.tell(_passes[iterator]._replace(batches=count))
    return batch


def _digests_in(batch: Any) -> Iterator[str | None]:
    if isinstance(batch, (Mapping, list, tuple)):
        for part in batch.values() if isinstance(batch, Mapping) else batch:
            yield from _digests_in(part)
    elif isinstance(batch, torch.Tensor):
        yield digests.of_tensor(batch)
    elif isinstance(batch, (str, int, float)):
        yield str(batch)


def _shuffled_length(iterator: Any) -> int:
    batches = iterator._index_sampler
    sampler = batches.sampler if type(batches) is torch.utils.data.BatchSampler else batches
    return len(sampler) if type(sampler) is torch.utils.data.RandomSampler and not sampler.replacement else 0


#: Told the `Pass`.
batch_given: Topic = Topic(wrapping("torch.utils.data.dataloader:_BaseDataLoaderIter.__next__", _give_batch))
