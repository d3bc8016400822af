"""Ruling out a GPU without torch."""

import ctypes
import platform
import sys


def means_cpu(device: str) -> bool:
    """If not, torch chooses the device, which may still be the CPU."""
    return device.lower() == "cpu" or (device.lower() == "auto" and not _has_gpu_driver())


def _has_gpu_driver() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    for name in ("nvcuda.dll",) if sys.platform == "win32" else ("libcuda.so.1", "libamdhip64.so"):
        try:
            ctypes.CDLL(name)
        except OSError:
            continue
        return True
    return False
