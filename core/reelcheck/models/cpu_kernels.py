"""Faster float32 operations on a CPU. They change a result only by rounding."""

import math
from functools import partial

import torch
from torch import Tensor
from transformers.activations import GELUTanh

# Below this many weights, converting the input costs more than the product.
_MIN_WEIGHTS = 1 << 16
_GELU_SLOPE, _GELU_CUBE = 2 * math.sqrt(2 / math.pi), 0.044715


def prefer_onednn(model: torch.nn.Module) -> None:
    """Make the model's large float32 linear layers use oneDNN, on AMD CPUs with AVX-512 only.

    torch's default, MKL, leaves AVX-512 unused on those CPUs, and a profile there showed oneDNN to
    be about twice as fast. On an EPYC with only AVX2 it is slower: 143 ms against 117 ms for 2,048
    tokens through a 768 x 3,072 layer on one core. The two libraries round differently, so
    removing this would also change the last digits of probabilities on those CPUs.
    """
    on_amd = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if not (on_amd and has_avx512 and torch.backends.mkldnn.is_available()):
        return
    for layer in model.modules():
        if type(layer) is not torch.nn.Linear:
            continue
        if layer.weight.numel() >= _MIN_WEIGHTS and layer.weight.dtype == torch.float32:
            layer.forward = partial(_linear, layer.weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: Tensor, bias: Tensor | None, states: Tensor) -> Tensor:
    return torch.nn.functional.linear(states.to_mkldnn(), weight, bias).to_dense()


def prefer_sigmoid_gelu(model: torch.nn.Module) -> None:
    """Make the model compute GELU's tanh form with a sigmoid, as 1 + tanh(y) = 2 sigmoid(2y).

    torch's own kernel takes nearly four times as long, and a tenth of a SigLIP vision tower's time.
    """
    for layer in model.modules():
        if type(layer) is GELUTanh:
            layer.act = _gelu  # type: ignore[assignment]  # its parameter has another name


def _gelu(states: Tensor) -> Tensor:
    if states.dtype != torch.float32:  # a narrower type would be rounded at every step
        return torch.nn.functional.gelu(states, approximate="tanh")
    gate = (states * states).mul_(_GELU_SLOPE * _GELU_CUBE).add_(_GELU_SLOPE).mul_(states)
    return gate.sigmoid_().mul_(states)
