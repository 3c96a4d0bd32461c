"""The extension module over the C API. Use `nn_mlir.program` instead."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nn_mlir._arrays import Parameter
from nn_mlir.errors import Diagnostic

MAX_RANK: int

class Target(enum.Enum):
    CPU = 0
    CUDA = 1
    CUDA_SIM = 2

class CudnnMode(enum.Enum):
    AUTO = 0
    ALWAYS = 1
    NEVER = 2

class Tf32Mode(enum.Enum):
    NONE = 0
    CONV = 1
    MATMUL = 2
    ALL = 3

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def target(self) -> str: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __dlpack__(self, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def _as(self, dtype: np.dtype[Any]) -> DeviceArray:
        """The same memory, as `dtype` if that differs only in being signed or not."""

@final
class Function:
    @property
    def name(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def arguments(self) -> tuple[Parameter, ...]: ...
    @property
    def results(self) -> tuple[Parameter, ...]: ...
    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]: ...
    @property
    def donations(self) -> dict[int, int]: ...
    def _set_parallel_for(self, capsule: object | None) -> None: ...
    # While kernels are profiled, calls go to the function that this gives.
    _profiled_twin: Callable[[], Function] | None
    def _kernels(self) -> list[tuple[str, str, str, bytes, int]]:
        """The name, loops, op, file and line of each launch, if compiled with `profile`."""

    def _set_observer(self, observer: Callable[..., None]) -> None:
        """Gets a launch's number before it, and after it also its seconds, flops and bytes."""

    def _call_on_device(self, *arrays: object) -> tuple[Any, ...]: ...
    def __call__(self, *arrays: object) -> tuple[Any, ...]: ...

@final
class TensorCall:
    def __init__(
        self,
        function: Function,
        arguments: Sequence[tuple[Sequence[int], int, int, None]],
        results: Sequence[tuple[Sequence[int], int, int, tuple[Any, ...] | None]],
        exchange: object,
        allocate: Callable[..., Any],
        lay_out: Callable[[int, Any], Any],
    ) -> None:
        """A form is an order of axes, DLPack's code and bits, and the arguments for `allocate`.

        `lay_out` copies an argument that cannot be read where it lies.
        """

    def __call__(self, tensors: list[Any]) -> list[Any]:
        """Takes each large tensor out of the list after its last use."""

@final
class Stream:
    def __init__(self, target: Target, device: int, handle: int, torch: bytes | None) -> None:
        """Takes its memory from the PyTorch whose library is loaded from the path `torch`."""

    def queue(
        self,
        function: Function,
        arguments: Sequence[int],
        extents: Sequence[int],
        results: Sequence[int],
    ) -> list[tuple[int, tuple[int, ...]]]:
        """Takes the addresses on trust. Lends each dynamic result, as an address and a shape."""

    def await_checks(self) -> None: ...
    def synchronize(self) -> None: ...

@final
class Program:
    @staticmethod
    def parse(source: bytes, name: bytes, resources: dict[str, NDArray[Any]]) -> Program: ...
    def functions(self) -> list[str]: ...
    def print(self, locations: bool) -> str: ...
    def derive(self) -> Program: ...
    def split(
        self,
        function: str,
        late_arguments: Sequence[int],
        late_results: Sequence[int],
        volatiles: Sequence[int],
        transients: Sequence[int],
    ) -> tuple[Program, int, list[int]]: ...
    def return_residuals(
        self,
        function: str,
        target: Target,
        wrt: Sequence[int],
        volatiles: Sequence[int],
        transients: Sequence[int],
    ) -> tuple[Program, list[int], list[int], list[int]]: ...
    def pull_back(
        self,
        function: str,
        residual_count: int,
        given: Sequence[int],
        wrt: Sequence[int],
        joint: bool,
        watched: Sequence[int],
        stops: Sequence[int],
    ) -> tuple[Program, list[int], list[int], list[int]]: ...
    def compile(
        self,
        function: str,
        target: Target,
        cudnn: CudnnMode,
        tf32: Tf32Mode,
        tune: bool,
        remarks: bool,
        device: int,
        threads: int,
        donate: Sequence[tuple[int, int]],
        check_nan: bool,
        results: Sequence[int],
        recycle: bool,
        frugal: bool,
        winograd: bool,
        profile: bool,
    ) -> Function: ...
    def export(
        self,
        path: bytes,
        runtime_directory: bytes,
        functions: Sequence[str],
        target: Target,
        cudnn: CudnnMode,
        tf32: Tf32Mode,
        tune: bool,
        cpu: str,
        chip: str,
        linker: bytes,
        program_path: bytes,
    ) -> None: ...

def infer_types(op: str, operands: Sequence[str], results: Sequence[str]) -> list[str]: ...
def type_key(tree: object) -> bytes | None:
    """Equal only for pytrees of equal structure, dtypes and shapes, while their types last.

    None if the pytree holds anything but the commonest containers, arrays and numbers.
    """

def copy_to(array: NDArray[Any], target: Target) -> DeviceArray | NDArray[Any]: ...
def view_dlpack(capsule: object, writes: bool) -> DeviceArray | None:
    """None unless the array is dense, aligned and, if asked, writable."""

def find_openmp(library: bytes) -> object | None:
    """A capsule for `set_parallel_for`, if a library that is loaded uses OpenMP."""

def release_memory() -> None: ...
def cache_lookup(key: str) -> bytes | None: ...
def cache_store(key: str, value: bytes) -> None: ...
def set_profiling(is_on: bool) -> None: ...
def is_available(target: Target) -> bool: ...
def set_thread_count(count: int) -> None: ...
def set_parallel_for(capsule: object | None) -> None:
    """Runs kernels through a capsule named "NnParallelFor", whose context is the user data."""
