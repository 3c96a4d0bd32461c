"""The traced array. Its methods only forward to the functions of the same name."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._arrays import MAX_RANK
from ..program import DeviceArray
from . import dtypes, ir, sizes
from .dtypes import DType
from .errors import ShapeError, TraceError
from .sizes import Shape, Size

if TYPE_CHECKING:
    from .._numpy.indexing import Indexer

Axes: TypeAlias = int | Sequence[int] | None

# By NumPy's module, the functions that arrays forward to. They are built on this module, so the
# package fills these in once it has defined them.
namespaces: dict[str, Mapping[str, Any]] = {}


def function_named(name: str) -> Callable[..., Array]:
    function: Callable[..., Array] = namespaces["numpy"][name]
    return function


def tensor_type(shape: Sequence[object], dtype: DType) -> str:
    if dtypes.is_complex(dtype):
        return tensor_type((*shape, 2), dtypes.real_of(dtype))
    if len(shape) > MAX_RANK:
        raise ShapeError(f"shape {sizes.describe(shape)} has more than {MAX_RANK} axes")
    extents = "".join(f"{size}x" if isinstance(size, int) else "?x" for size in shape)
    return f"tensor<{extents}{dtypes.format_type(dtype)}>"


def _operator(name: str, reflected: bool = False) -> Callable[[Array, ArrayLike], Array]:
    def method(self: Array, other: ArrayLike) -> Array:
        if other is None or isinstance(other, str):
            return NotImplemented  # type: ignore[no-any-return]
        return function_named(name)(*((other, self) if reflected else (self, other)))

    return method


def _method(name: str) -> Callable[..., Array]:
    def method(self: Array, *args: object, **kwargs: object) -> Array:
        return function_named(name)(self, *args, **kwargs)

    method.__name__ = name
    method.__doc__ = f"See `nn_mlir.{name}`."
    return method


def _unpack(arguments: tuple[Any, ...]) -> Any:
    """Lets a shape be one argument or many."""
    is_packed = len(arguments) == 1 and isinstance(arguments[0], tuple | list | np.ndarray | None)
    return arguments[0] if is_packed else arguments


class Array:
    """An array in a function that is being traced: it has a shape and a dtype, but no elements.

    Outside a trace, a function annotated to return one returns a NumPy array.
    """

    __module__ = "nn_mlir"
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: ir.Value | None, shape: Shape, dtype: DType, weak: bool) -> None:
        self._stored = value
        self._sizes = shape
        self._dtype = dtype
        # A weak array came from Python numbers, and takes the dtype of what it meets.
        self._weak = weak

    def _value(self) -> ir.Value:
        """A subclass that stores no value writes the ops that make one."""
        assert self._stored
        return self._stored

    def _known(self) -> NDArray[Any] | None:
        """The elements, if they are known while tracing."""
        return None

    def _type(self) -> str:
        return tensor_type(self._sizes, self._dtype)

    def _relabel(self, dtype: DType, weak: bool) -> Self:
        """The same bits, under a dtype with the same MLIR type."""
        same = copy.copy(self)
        same._dtype, same._weak = dtype, weak
        return same

    def _describe(self) -> str:
        return f"{self._dtype}{sizes.describe(self._sizes)}"

    def _concrete(self, use: str, advice: str) -> NDArray[Any]:
        known = self._known()
        if known is not None:
            return known
        if self._stored:
            ir.use(self._stored)
        raise TraceError(
            f"{self._describe()} is traced and has no value yet, so it cannot be {use}; {advice}"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """A dynamic extent is a traced integer, which may be used wherever an extent can."""
        return tuple(map(as_extent, self._sizes))

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._sizes)

    @property
    def size(self) -> int:
        return as_extent(sizes.product(self._sizes))

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def T(self) -> Array:  # noqa: N802
        return function_named("transpose")(self)

    @property
    def mT(self) -> Array:  # noqa: N802
        return function_named("matrix_transpose")(self)

    @property
    def real(self) -> Array:
        return function_named("real")(self)

    @property
    def imag(self) -> Array:
        return function_named("imag")(self)

    @property
    def at(self) -> Indexer:
        """`x.at[index].set(v)` is a copy of `x` with `x[index] = v`. See `nn_mlir.at`."""
        indexer: Indexer = namespaces["numpy"]["at"](self)
        return indexer

    def __repr__(self) -> str:
        return f"Array(shape={sizes.describe(self._sizes)}, dtype={self._dtype})"

    def __getitem__(self, index: object) -> Array:
        return self.at[index].get()

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise TraceError("a traced array cannot be changed; write x = x.at[index].set(value)")

    def __len__(self) -> int:
        if not self._sizes or not isinstance(self._sizes[0], int):
            raise TraceError(
                f"len() and iteration need a static first axis, but this is {self._describe()}; "
                "use shape[0] or scan"
            )
        return self._sizes[0]

    def __iter__(self) -> Iterator[Array]:
        return iter([self[position] for position in range(len(self))])

    def __bool__(self) -> bool:
        advice = "use where, cond or while_loop, or make the argument static"
        return bool(self._concrete("the condition of a Python if, while, and, or or not", advice))

    def item(self) -> float:
        advice = "keep it an array, or make the argument static"
        number: float = self._concrete("turned into a Python number", advice).item()
        return number

    def tolist(self) -> object:
        return self._concrete("turned into a list", "return it from the function").tolist()

    def __format__(self, spec: str) -> str:
        advice = "return it, and print it outside"
        return format(self._concrete("formatted", advice), spec) if spec else repr(self)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        advice = "make the argument static, or use fori_loop and index an array with it"
        return self._concrete("used as a Python integer", advice).__index__()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        advice = (
            "use nn_mlir's functions, and to index a NumPy array pass it as an argument of a jit "
            "function or through nn_mlir.asarray"
        )
        return np.array(self._concrete("turned into a NumPy array", advice), dtype)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        kwargs: Mapping[str, object],
    ) -> object:
        """Sends `numpy.sum(x)` to `nn_mlir.sum`, and likewise for the others."""
        name, module = function.__name__, getattr(function, "__module__", "numpy")
        ours = namespaces.get(module, {}).get(name)
        if ours is None:
            raise TraceError(f"{module}.{name} does not take traced arrays")
        if "out" in kwargs:
            raise TraceError("a NumPy array cannot hold a traced result; write a = a + b, not +=")
        return ours(*args, **kwargs)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> object:
        if method != "__call__":
            raise TraceError(f"numpy.{ufunc.__name__}.{method} does not take traced arrays")
        return self.__array_function__(ufunc, (), args, kwargs)

    def reshape(self, *shape: int | Sequence[int]) -> Array:
        return function_named("reshape")(self, _unpack(shape))

    def transpose(self, *axes: int | Sequence[int] | None) -> Array:
        return function_named("transpose")(self, _unpack(axes) if axes else None)

    def __neg__(self) -> Array:
        return function_named("negative")(self)

    def __pos__(self) -> Array:
        return self

    def __abs__(self) -> Array:
        return function_named("abs")(self)

    def __invert__(self) -> Array:
        return function_named("invert")(self)

    def __round__(self, decimals: int = 0) -> Array:
        return function_named("round")(self, decimals)

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argsort = _method("argsort")
    astype = _method("astype")
    clip = _method("clip")
    conj = conjugate = _method("conjugate")
    copy = _method("copy")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    flatten = _method("ravel")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    ptp = _method("ptp")
    ravel = _method("ravel")
    repeat = _method("repeat")
    round = _method("round")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")


ArrayLike: TypeAlias = Array | NDArray[Any] | np.generic | complex | Sequence[Any] | DeviceArray


def _size_operator(
    formula: Callable[[Size, Size], Size], name: str, reflected: bool = False
) -> Callable[[Array, ArrayLike], Array]:
    general = _operator(name, reflected)

    def method(self: Array, other: ArrayLike) -> Array:
        assert isinstance(self, Extent)
        if not isinstance(other, int | np.integer | Extent):
            return general(self, other)
        a, b = self.formula, other.formula if isinstance(other, Extent) else int(other)
        return as_extent(formula(b, a) if reflected else formula(a, b))  # type: ignore[return-value]

    return method


class Extent(Array):
    """A dynamic extent or loop counter: an integer that keeps its formula while it can."""

    def __init__(self, formula: sizes.Symbolic) -> None:
        super().__init__(None, (), dtypes.INT64, weak=True)
        self.formula = formula

    def _value(self) -> ir.Value:
        number = ir.emit_one("arith.index_cast", [sizes.index_value(self.formula)], "i64")
        return ir.emit_one("tensor.from_elements", [number], "tensor<i64>")

    def _describe(self) -> str:
        return "a dynamic extent or loop counter"

    def __repr__(self) -> str:
        return "?"

    def __eq__(self, other: object) -> Array | bool:  # type: ignore[override]
        is_same = isinstance(other, Extent) and other.formula == self.formula
        return is_same or super().__eq__(other)  # type: ignore[arg-type]

    def __ne__(self, other: object) -> Array | bool:  # type: ignore[override]
        is_same = isinstance(other, Extent) and other.formula == self.formula
        return not is_same and super().__ne__(other)  # type: ignore[arg-type]

    def __neg__(self) -> Array:
        return self * -1

    __add__ = __radd__ = _size_operator(lambda a, b: a + b, "add")
    __mul__ = __rmul__ = _size_operator(lambda a, b: a * b, "multiply")
    __sub__ = _size_operator(lambda a, b: a - b, "subtract")
    __rsub__ = _size_operator(lambda a, b: a - b, "subtract", True)
    __floordiv__ = _size_operator(sizes.quotient, "floor_divide")
    __mod__ = _size_operator(lambda a, b: a - sizes.quotient(a, b) * b, "remainder")


def as_extent(size: Size) -> int:
    """Typed as the int that it stands in for."""
    return size if isinstance(size, int) else Extent(size)  # type: ignore[return-value]
