"""What a GPU does differently, acted out on the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import torch

READS = {"item", "tolist", "numpy", "cpu", "equal", "__bool__", "__float__", "__int__"}


def run_backward_on_another_thread():
    """As CUDA does. A pass that begins inside another stays on that one's thread."""
    real, device = torch.autograd._engine_run_backward, ThreadPoolExecutor(1)

    def run(*arguments, **keywords):
        if threading.current_thread() is not threading.main_thread():
            return real(*arguments, **keywords)
        return device.submit(real, *arguments, **keywords).result()

    torch.autograd._engine_run_backward = run


class Recomputed(torch.autograd.Function):
    """An activation checkpoint of a library's own, which the tap cannot switch off."""

    @staticmethod
    def forward(context, layer, data):
        context.layer, context.data = layer, data.detach().requires_grad_()
        return layer(data)

    @staticmethod
    def backward(context, gradient):
        with torch.enable_grad():
            context.layer(context.data).backward(gradient)
        return None, context.data.grad


class _NoReads(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        assert function.__name__ not in READS, f"{function.__name__} is not permitted while a stream is capturing"
        return function(*arguments, **keywords or {})


@contextmanager
def capturing():
    answers = {"is_initialized": lambda: True, "is_current_stream_capturing": lambda: True}
    with mock.patch.multiple(torch.cuda, **answers), _NoReads():
        yield


class OnMps(torch.Tensor):
    """It has no `float64`, until it is brought to the CPU."""

    is_cpu = False

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        result = super().__torch_function__(function, types, arguments, keywords)
        if function.__name__ == "cpu" or (function.__name__ == "to" and arguments[1:] == ("cpu",)):
            return result.as_subclass(torch.Tensor)
        if function.__name__ != "__get__" and isinstance(result, cls) and result.dtype == torch.float64:
            raise SystemExit("the MPS framework doesn't support float64")  # which the tap cannot take for unreadable
        return result


class OnCuda(torch.Tensor):
    """A copy from it arrives only once `caught_up` is set. Any other read would wait for the device, and is refused."""

    is_cuda, is_cpu = True, False
    caught_up = threading.Event()

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        assert function.__name__ not in READS, f"{function.__name__} waits for the device"
        if function.__name__ == "copy_" and not isinstance(arguments[0], cls):
            assert keywords == {"non_blocking": True}
            slot, number = arguments[0], arguments[1].as_subclass(torch.Tensor)
            threading.Thread(target=lambda: cls.caught_up.wait() and slot.copy_(number), daemon=True).start()
            return slot
        return super().__torch_function__(function, types, arguments, keywords)
