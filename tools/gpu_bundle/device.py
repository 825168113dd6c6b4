"""The first GPU's primary context: memory that stays there, and a clock."""

import ctypes
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workload_data import Array

NON_BLOCKING = 1
ROUNDS = 5
ROUND_SECONDS = 0.1
MOST_RUNS = 200  # In a round.


class Gpu:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, device, self.stream = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), NON_BLOCKING)
        self.events = ctypes.c_void_p(), ctypes.c_void_p()
        for event in self.events:
            self.call("cuEventCreate", ctypes.byref(event), 0)

    def call(self, name: str, *arguments: object) -> None:
        if status := self.driver[name](*arguments):
            sys.exit(f"{name} failed with status {status}")

    def upload(self, array: Array) -> int:
        address, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(max(array.nbytes, 1)))
        self.call("cuMemcpyHtoDAsync_v2", address, ctypes.c_void_p(array.ctypes.data), size, None)
        self.call("cuStreamSynchronize", None)
        return address.value

    @contextmanager
    def uploaded(self, arrays: list[Array]) -> Iterator[list[int]]:
        addresses = [self.upload(array) for array in arrays]
        yield addresses
        for address in addresses:
            self.call("cuMemFree_v2", ctypes.c_uint64(address))

    def seconds(self, queue: Callable[[], object], finish: Callable[[], object]) -> float:
        """Of one run among many that are queued at once, so that Python's share is hidden.

        `finish` returns when all of them have reached the GPU.
        """

        def mark(event: ctypes.c_void_p) -> None:
            self.call("cuCtxSynchronize")
            self.call("cuEventRecord", event, self.stream)
            self.call("cuStreamSynchronize", self.stream)

        def mean_of(runs: int) -> float:
            mark(self.events[0])
            for _ in range(runs):
                queue()
            finish()
            mark(self.events[1])
            milliseconds = ctypes.c_float()
            self.call("cuEventElapsedTime", ctypes.byref(milliseconds), *self.events)
            return milliseconds.value / 1e3 / runs

        mean_of(3)
        runs = min(max(round(ROUND_SECONDS / mean_of(1)), 1), MOST_RUNS)
        return statistics.median(mean_of(runs) for _ in range(ROUNDS))
