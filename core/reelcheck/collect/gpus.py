"""This machine's GPUs. NVIDIA's driver is asked directly, since torch is slow to load."""

import ctypes
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reelcheck.models.types import FIRST_WITH_BFLOAT16

_COMPUTE_CAPABILITY_MAJOR = 75  # of the driver's CUdevice_attribute


@dataclass(frozen=True)
class Gpu:
    memory_bytes: int
    has_bfloat16: bool


@cache
def local_gpus() -> tuple[Gpu, ...]:
    """Return the GPUs that this process may use."""
    if Path("/dev/kfd").exists():  # AMD's driver, whose library comes inside torch
        import torch

        if torch.version.hip:
            cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
            return tuple(Gpu(card.total_memory, has_bfloat16=True) for card in cards)
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
    except OSError:
        return ()
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetCount(ctypes.byref(count))
    return tuple(_describe(driver, ordinal) for ordinal in range(count.value))


def _describe(driver: ctypes.CDLL, ordinal: int) -> Gpu:
    device, major, memory = ctypes.c_int(0), ctypes.c_int(0), ctypes.c_size_t(0)
    driver.cuDeviceGet(ctypes.byref(device), ordinal)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, device)
    return Gpu(memory.value, major.value >= FIRST_WITH_BFLOAT16)
