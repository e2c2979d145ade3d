"""Torch's objects among a script's variables: small tensors, and the helpers that keep a state of their own."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import weights
from faulty_envs.probes.taps.learner.library import torch


def is_tensor(value: Any) -> bool:
    return issubclass(type(value), torch.Tensor)


def is_module(value: Any) -> bool:
    return issubclass(type(value), torch.nn.Module)


def is_followed_elsewhere(value: Any) -> bool:
    """Optimizers, their schedulers and the iterators of data loaders have topics of their own."""
    kinds = (
        torch.optim.Optimizer,
        torch.optim.lr_scheduler.LRScheduler,
        torch.utils.data.dataloader._BaseDataLoaderIter,
    )
    return issubclass(type(value), kinds)


def numbers_of(tensor: Any, most: int) -> list[Any] | None:
    """None for a weight, a result of weights, or a tensor that is large or not plain."""
    if type(tensor) is not torch.Tensor or tensor.is_complex() or tensor.numel() > most:
        return None
    # One that no optimizer or module holds may follow its gradient by hand, as a temperature or a multiplier does.
    # `is_leaf` raises for a part of a split weight that has since been stepped, as FSDP leaves about.
    is_computed = tensor.requires_grad and (tensor._is_view() or not tensor.is_leaf)
    if is_computed or weights.find(tensor):
        return None
    try:
        numbers: list[Any] = tensor.reshape(-1).tolist()
    except (RuntimeError, TypeError):  # sparse, on the meta device, or freed by FSDP
        return None
    return numbers


def fill(tensor: Any, numbers: list[Any]) -> None:
    """In place, and unseen by autograd."""
    with torch.inference_mode(tensor.is_inference()):
        tensor.data.copy_(torch.tensor(numbers, dtype=tensor.dtype).reshape(tensor.shape))


def is_scaler(value: Any) -> bool:
    return issubclass(type(value), getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler)


def scales_of(scaler: Any) -> tuple[float, float] | None:
    """The scale that it was made or loaded with, and the one that it has now. None unless it is in use."""
    scale = vars(scaler).get("_scale")
    return None if scale is None else (float(scaler._init_scale), float(scale))


def dataset_of(value: Any) -> Any:
    """None unless it is a data loader."""
    return vars(value).get("dataset") if issubclass(type(value), torch.utils.data.DataLoader) else None


def is_generator(value: Any) -> bool:
    return type(value) is torch.Generator


def seed_generators(seed: int) -> None:
    """Not `torch.manual_seed`, which takes a millisecond to queue a call for devices that are not in use."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
