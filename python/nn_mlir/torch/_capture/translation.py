"""Runs recorded ATen ops on traced arrays, which writes them as MLIR."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
import torch

from ..._arrays import as_numpy
from ..._tracing import dtypes, ir, pairs, primitives, sizes
from ..._tracing.arguments import as_size
from ..._tracing.array import Array
from ..._tracing.constants import lift
from ..._tracing.conversion import cast
from ..._tracing.errors import BoundsError, ShapeError, TraceError
from ..._tracing.fragments import HERE, Fragment
from ..._transforms.derivatives import stop_gradient
from .. import _lowerings  # noqa: F401
from .._errors import UnsupportedError
from .._internals import FakeTensor, schema_of, tree_leaves
from .._internals.symbols import SYMBOLIC, SymbolicSizes
from .._lowerings.registry import RULES, TAKES_COMPLEX, Result, aten
from .._nodes import tensors_in
from .._runtime.tensors import numpy_dtype, why_foreign
from .layouts import Layout
from .overflow import refuse_overflow
from .recording import Op
from .symbols import Bindings, Hints, symbols_in

MISSING_RESULT = "one of the results that are used is not compiled"


class NeedsStaticSizes(Exception):  # noqa: N818
    """A call failed with symbolic sizes, and may not with fixed ones."""


def _in_schema_order(op: Op) -> list[Any]:
    rest = schema_of(op.target).arguments[len(op.args) :]
    return [*op.args, *(op.kwargs.get(x.name, x.default_value) for x in rest)]


def _has_effects(op: Op) -> bool:
    """Such an op stays though nothing reads its results."""
    if op.target.namespace not in ("aten", "prims"):
        return True
    return bool(schema_of(op.target).is_mutable or not schema_of(op.target).returns)


def _is_random(op: Op) -> bool:
    return op.target in RULES and RULES[op.target].random


def _relabel(array: Array, shape: sizes.Shape) -> Array:
    """Gives `array` PyTorch's formulas for its extents, so that equal ones are seen to be."""
    if array._sizes == shape:
        return array
    if isinstance(array, pairs.Pair):
        return pairs.by_parts(lambda part: _relabel(part, shape), array)
    return Array(primitives.conform(array, shape)._value(), shape, array.dtype, array._weak)


class Translation:
    def __init__(
        self,
        ops: Sequence[Op],
        symbolic: SymbolicSizes,
        results: Sequence[tuple[torch.Tensor, bool]],
        numbers: Sequence[Any],
    ) -> None:
        """Each result comes with whether it is a constant. The caller needs `numbers` too."""
        self._symbolic, self._results = symbolic, results
        self._assertions = symbolic.assertions()
        # Also those whose results go unused, so that a draw is the same in every program.
        self._draws = {id(op): n for n, op in enumerate(filter(_is_random, ops))}
        self.draws = len(self._draws)
        self.has_effects = bool(self._assertions) or any(map(_has_effects, ops))
        made = [x for op in ops for x in self._numbers_of(op.result)]
        self._unknown = {x for x in symbols_in(made) if not symbolic.is_given(x)}
        shown = [*numbers, *(x for result, _ in results for x in self._numbers_of(result))]
        self.new_symbols = [x for x in symbols_in(shown) if x in self._unknown]

        self._used = {id(x) for x, _ in results}
        self._read: set[int] = set()
        # The positions of the results that only eager's own kernels have a use for.
        self.missing: set[int] = set()
        self._ops: list[Op] = []
        for op in reversed(ops):
            defines = self._unknown.intersection(symbols_in(self._numbers_of(op.result)))
            if defines or _has_effects(op) or self._used & set(map(id, tensors_in(op.result))):
                self._read.update(map(id, tensors_in((op.args, op.kwargs))))
                self._used |= self._read
                self._ops.insert(0, op)

    def _numbers_of(self, value: Any) -> Iterator[Any]:
        for leaf in tree_leaves(value):
            numbers = leaf.shape if torch.is_tensor(leaf) else [leaf]
            yield from (self._symbolic.from_torch(x) for x in numbers if isinstance(x, SYMBOLIC))

    def find_statistics(self, operands: Sequence[torch.Tensor]) -> frozenset[int]:
        """Those that a batch norm reads in eval mode, and would change unseen in train mode."""
        target = aten._native_batch_norm_legit_no_training.default
        read = {id(x) for op in self._ops if op.target is target for x in op.args[3:5]}
        return frozenset(n for n, x in enumerate(operands) if id(x) in read)

    def write(
        self, operands: Sequence[torch.Tensor], layouts: Sequence[Layout], hints: Hints
    ) -> Fragment:
        for tensor in (*operands, *(x for x, _ in self._results)):
            if reason := why_foreign(tensor):
                raise UnsupportedError(reason)
        with ir.tracing(ir.Trace(runs_user_code=False, location=HERE)):
            tensors = [ir.new_parameter(x.mlir_type) for x in layouts]
            indices = [ir.new_parameter("index") for _ in hints]
            seeds = [ir.new_parameter("tensor<i64>") for _ in range(self.draws)]
            self._seeds = [Array(x, (), dtypes.INT64, False) for x in seeds]
            extents = {x for layout in layouts for x in layout.shape}
            self._bindings = bindings = Bindings(
                (symbol, (sizes.of_extent if hint or symbol in extents else sizes.of_index)(index))
                for (symbol, hint), index in zip(hints.items(), indices, strict=True)
            )
            try:
                self._arrays = {
                    id(x): Array(
                        value, tuple(map(bindings.size, layout.shape)), numpy_dtype(x.dtype), False
                    )
                    for x, value, layout in zip(operands, tensors, layouts, strict=True)
                }
                results = self._run(has_symbols=bool(hints))
            except TraceError:
                if not hints:
                    raise
                raise NeedsStaticSizes from None
            return Fragment.close([*tensors, *indices, *seeds], results)

    def _run(self, has_symbols: bool) -> list[ir.Value]:
        for op in self._ops:
            self._check_assertions()
            try:
                self._translate(op)
            except (UnsupportedError, BoundsError, ShapeError, TraceError) as error:
                if has_symbols and not isinstance(error, UnsupportedError):
                    raise NeedsStaticSizes from None
                raise UnsupportedError(f"{op.target}: {error.message}") from None
        self._check_assertions()
        arrays = [(self._array(x), is_constant) for x, is_constant in self._results]
        return [
            *(
                (stop_gradient(x) if stops and dtypes.is_float(x.dtype) else x)._value()
                for x, stops in arrays
            ),
            *(sizes.index_value(self._bindings.size(x)) for x in self.new_symbols),
        ]

    def _check_assertions(self) -> None:
        """Each as soon as its symbols are known."""
        for condition in list(self._assertions):
            if all(symbol in self._bindings for symbol in condition.free_symbols):
                self._assertions.remove(condition)
                self._bindings.require(condition)

    def _array(self, tensor: torch.Tensor) -> Array:
        if id(tensor) in self._arrays:
            return self._arrays[id(tensor)]
        constant = tensor.constant if isinstance(tensor, FakeTensor) else tensor
        if constant is None or why_foreign(constant):
            raise UnsupportedError("it takes a tensor that is not among its arguments")
        return lift(as_numpy(constant.detach().cpu().resolve_conj().clone()))

    def _convert(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return list(map(self._convert, argument))
        if isinstance(argument, SYMBOLIC):
            return self._bindings.operand(self._symbolic.from_torch(argument))
        if not torch.is_tensor(argument):
            return argument
        if reason := why_foreign(argument):
            raise UnsupportedError(reason)
        return self._array(argument)

    def _expect(self, fake: Any, is_used: bool) -> Result | None:
        if not torch.is_tensor(fake):
            return None
        if reason := why_foreign(fake):
            if is_used:
                raise UnsupportedError(reason)
            return None
        extents = list(map(self._symbolic.from_torch, fake.shape))
        is_known = all(symbol in self._bindings for symbol in symbols_in(extents))
        shape = tuple(map(self._bindings.size, extents)) if is_known else None
        return Result(shape, numpy_dtype(fake.dtype), is_used)

    def _translate(self, op: Op) -> None:
        target, given = op.target, _in_schema_order(op)
        if target is aten.as_strided.default and self._only_restrides(op):
            self._arrays[id(op.result)] = self._array(op.args[0])
            return
        if target not in RULES:
            raise UnsupportedError("it has no lowering")
        has_complex = any(x.is_complex() for x in tensors_in((given, op.result)))
        if target not in TAKES_COMPLEX and (has_complex or complex in map(type, given)):
            raise UnsupportedError("it has no lowering for complex numbers")
        refuse_overflow(op, given)
        rule, has_several = RULES[target], isinstance(op.result, tuple | list)
        fakes = op.result if has_several else [op.result]
        expected = [self._expect(x, id(x) in self._used or not has_several) for x in fakes]
        seeds = [self._seeds[self._draws[id(op)]]] if rule.random else []
        arguments = [*seeds, *map(self._convert, given)]
        made = rule.apply(expected if has_several else expected[0], arguments)
        for fake, result, array in zip(
            fakes, expected, made if has_several else [made], strict=True
        ):
            if isinstance(fake, SYMBOLIC):
                self._define(fake, lambda array=array: as_size(array))  # type: ignore[misc]
            elif result and result.used:
                if array is None and id(fake) in self._read:
                    raise UnsupportedError(MISSING_RESULT)
                if array is None:
                    self.missing.update(n for n, (x, _) in enumerate(self._results) if x is fake)
                    array = primitives.filled(0, result.sizes, result.dtype)
                self._arrays[id(fake)] = self._conform(target, lift(array), fake)

    def _define(self, number: Any, find: Callable[[], sizes.Size]) -> None:
        symbol = self._symbolic.from_torch(number)
        if isinstance(symbol, sympy.Symbol) and symbol not in self._bindings:
            if not symbol.is_integer:
                raise UnsupportedError("it gives a number that depends on data")
            self._bindings[symbol] = find()

    def _conform(self, target: Any, array: Array, fake: torch.Tensor) -> Array:
        for axis, extent in enumerate(fake.shape[: array.ndim]):
            self._define(extent, functools.partial(array._sizes.__getitem__, axis))
        shape = tuple(self._bindings.size(self._symbolic.from_torch(x)) for x in fake.shape)
        dtype = numpy_dtype(fake.dtype)
        if not sizes.may_equal_shapes(array._sizes, shape) or not (
            array.dtype == dtype or array._weak
        ):
            raise AssertionError(
                f"the lowering of {target} gave {array._describe()} "
                f"for {dtype}{sizes.describe(shape)}"
            )
        return _relabel(cast(array, dtype), shape)

    def _only_restrides(self, op: Op) -> bool:
        """PyTorch relabels axes of extent 1 as channels last in this way."""
        before, after = (
            [list(map(self._symbolic.from_torch, each)) for each in (x.shape, x.stride())]
            for x in (op.args[0], op.result)
        )
        axes = zip(*before, after[1], strict=False)
        return (
            before[0] == after[0]
            # A stand-in does not have its tensor's offset.
            and _in_schema_order(op)[3] is None
            and all(extent == 1 or old == new for extent, old, new in axes)
        )
