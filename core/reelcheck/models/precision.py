"""Running a model, or part of it, at a different precision from its weights."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

_NARROW = (torch.bfloat16, torch.float16)


def run_in_bfloat16(module: torch.nn.Module, device_type: str) -> None:
    """Give a float32 module bfloat16 matrix products. Its sums and norms stay in float32."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bfloat16()  # or autocast would convert the weights at every call
    autocast = torch.autocast(device_type, torch.bfloat16)

    def enter(*_: object) -> None:
        autocast.__enter__()

    def leave(*_: object) -> None:
        autocast.__exit__(None, None, None)

    # Wrapping `forward` would make a reference cycle, which keeps a dropped model in memory.
    module.register_forward_pre_hook(enter)
    module.register_forward_hook(leave, always_call=True)


def return_float32(module: torch.nn.Module) -> None:
    """Widen a module's outputs, for the float32 layers that read them."""
    module.register_forward_hook(lambda _module, _inputs, outputs: tree_map(_widen, outputs))


class Float32Arithmetic(TorchFunctionMode):
    """A context in which a model computes in float32, whatever its precision.

    Each weight is widened for the one operation that reads it, so the extra memory is that of
    the largest matrix and not of a second model.
    """

    def __init__(self, device_type: str) -> None:
        super().__init__()
        self._device_type = device_type

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # Reading an attribute or a few rows needs no copy of the whole tensor.
        if func is torch.nn.functional.embedding or func.__name__ == "__get__":
            return _widen(func(*args, **kwargs))
        args, kwargs = _widen(args), {name: _widen(value) for name, value in kwargs.items()}
        if not torch.is_autocast_enabled(self._device_type):
            return func(*args, **kwargs)
        with torch.autocast(self._device_type, enabled=False):
            return func(*args, **kwargs)


def _widen(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.float() if value.dtype in _NARROW else value
    if type(value) in (list, tuple):
        return type(value)(map(_widen, value))
    return torch.float32 if isinstance(value, torch.dtype) and value in _NARROW else value
