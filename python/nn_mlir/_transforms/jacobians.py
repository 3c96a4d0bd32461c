"""Jacobians, Hessians and Laplacians: derivatives along every unit vector, under `vmap`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .._tracing import dtypes, sizes, trees
from .._tracing.array import Array
from .._tracing.conversion import cast
from .._tracing.entry import transformation
from .._tracing.errors import TraceError
from .._tracing.pairs import refuse_complex
from .._tracing.primitives import elementwise, iota, nn_op, number, pad, reshape, slice_along
from .._tracing.sizes import Size
from .._tracing.trees import Tree
from .batching import vmap
from .derivatives import ChosenArguments, differentiable_leaves, jvp, split_aux, vjp


class _Basis:
    """The unit vectors of the space that some arrays span together, one for each element."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        counts = [sizes.product(x._sizes) for x in arrays]
        *starts, self._total = itertools.accumulate(counts, initial=0)
        self._parts = list(zip(arrays, starts, counts, strict=True))

    def map(self, function: Callable[[list[Array]], tuple[Tree, Tree]], axis: int) -> Tree:
        """Stacks the first result of `function` on `axis`. The second is the same for all."""
        units = list(itertools.starmap(self._units, self._parts))
        return vmap(function, 0, (axis, None), axis_size=None if units else 0)(units)

    def _units(self, x: Array, start: Size, count: Size) -> Array:
        rows, columns = (iota((count, count), axis) for axis in (0, 1))
        identity = cast(
            elementwise("arith.cmpi eq", rows, columns, dtype=dtypes.BOOL), x.dtype, x._weak
        )
        padded = pad(identity, (start, 0), (self._total - start - count, 0), number(0, x.dtype))
        return reshape(padded, (self._total, *x._sizes))

    def split(self, stacked: Array, axis: int) -> list[Array]:
        """For each array, its part of `axis`, in that array's shape."""
        axis %= stacked.ndim
        before, after = stacked._sizes[:axis], stacked._sizes[axis + 1 :]
        return [
            reshape(slice_along(stacked, axis, start, count), (*before, *x._sizes, *after))
            for x, start, count in self._parts
        ]


def _float_leaves(output: Tree, name: str) -> tuple[list[Array], Any]:
    leaves, structure = trees.lift_leaves(output)
    for leaf in leaves:
        if not dtypes.is_float(leaf.dtype):
            raise TraceError(
                f"{name} needs a function that returns floats, but it gave {leaf._describe()}; "
                "for further results use has_aux"
            )
    return leaves, structure


def jacfwd(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `jacrev`, in forward mode. That is cheaper if there are fewer inputs than outputs."""
    chosen = ChosenArguments(argnums)

    @functools.wraps(function, updated=())
    @transformation
    def jacobian_of(*args: object, **kwargs: object) -> Tree:
        primals, partial = chosen.split(function, args, kwargs)
        inputs, structure = differentiable_leaves(primals, "jacfwd")
        refuse_complex("jacfwd, for its arguments,", inputs)
        basis = _Basis(inputs)

        def column(unit: list[Array]) -> tuple[Tree, Tree]:
            _, tangent, aux = jvp(
                lambda *x: split_aux(partial(*x), has_aux),
                trees.unflatten(structure, inputs),
                trees.unflatten(structure, unit),
                has_aux=True,
            )
            return tangent, aux

        stacked, aux = basis.map(column, -1)
        outputs, output_structure = _float_leaves(stacked, "jacfwd")
        rows = [chosen.pack(trees.unflatten(structure, basis.split(y, -1))) for y in outputs]
        jacobian = trees.unflatten(output_structure, rows)
        return (jacobian, aux) if has_aux else jacobian

    return jacobian_of


def jacrev(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Returns a function that gives the Jacobian of `function`, in reverse mode.

    In the place of each array of the result stands a pytree like argument `argnums`, or a tuple of
    those if that names several. Each block has the result's axes, then the argument's. With
    `has_aux`, `function` returns `(value, aux)` and the new function `(jacobian, aux)`.
    """
    chosen = ChosenArguments(argnums)

    @functools.wraps(function, updated=())
    @transformation
    def jacobian_of(*args: object, **kwargs: object) -> Tree:
        primals, partial = chosen.split(function, args, kwargs)
        _, structure = differentiable_leaves(primals, "jacrev")
        value, pullback, aux = vjp(
            lambda *x: split_aux(partial(*x), has_aux), *primals, has_aux=True
        )
        outputs, output_structure = _float_leaves(value, "jacrev")
        refuse_complex("jacrev, for its results,", outputs)

        def row(unit: list[Array]) -> tuple[Tree, None]:
            return pullback(trees.unflatten(output_structure, unit)), None

        if [y.ndim for y in outputs] == [0]:
            blocks = [[x] for x in trees.flatten(row([number(1, outputs[0].dtype)])[0])[0]]
        else:
            basis = _Basis(outputs)
            blocks = [basis.split(x, 0) for x in trees.flatten(basis.map(row, 0)[0])[0]]
        rows = [
            chosen.pack(trees.unflatten(structure, [x[n] for x in blocks]))
            for n in range(len(outputs))
        ]
        jacobian = trees.unflatten(output_structure, rows)
        return (jacobian, aux) if has_aux else jacobian

    return jacobian_of


def jacobian(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The same as `jacrev`."""
    return jacrev(function, argnums, has_aux)


def hessian(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Returns a function that gives the Hessian of `function`: `jacfwd` of `jacrev`."""
    return jacfwd(jacrev(function, argnums, has_aux), argnums, has_aux)


def laplacian(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Returns a function that gives the trace of the Hessian of `function`.

    The trace runs over every element of the arguments that `argnums` names. If `function` returns
    an array or a pytree, each element has its own Laplacian. The Hessian is never formed.
    """
    chosen = ChosenArguments(argnums)

    @functools.wraps(function, updated=())
    @transformation
    def laplacian_of(*args: object, **kwargs: object) -> Tree:
        primals, partial = chosen.split(function, args, kwargs)
        inputs, structure = differentiable_leaves(primals, "laplacian")
        refuse_complex("laplacian, for its arguments,", inputs)

        def curvature(unit: list[Array]) -> tuple[Tree, None]:
            point, direction = (trees.unflatten(structure, x) for x in (inputs, unit))
            return jvp(lambda *x: jvp(partial, x, direction)[1], point, direction)[1], None

        stacked, output_structure = _float_leaves(_Basis(inputs).map(curvature, 0)[0], "laplacian")
        traces = [nn_op("sum", [y], y._sizes[1:], axes=[0]) for y in stacked]
        return trees.unflatten(output_structure, traces)

    return laplacian_of
