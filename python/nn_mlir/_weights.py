"""Pytrees of arrays as files."""

import json
import os
import warnings
from collections import Counter
from typing import Any

import numpy as np
import optree
import safetensors.numpy

from ._arrays import Array
from ._files import write_file
from ._tracing import dtypes, trees
from ._tracing.constants import to_numpy
from ._tracing.errors import ShapeError, TraceError
from ._tracing.trees import Tree
from ._weight_files import encode_npz, read_arrays

_NESTING_KEY = "nn_mlir.nesting"
# A file without this key is of version 1, so only a later release need write it.
_VERSION_KEY, _VERSION = "nn_mlir.version", 1


def _names(structure: optree.PyTreeSpec) -> list[str]:
    paths = (
        [getattr(entry, "field", entry.entry) for entry in accessor]
        for accessor in structure.accessors()
    )
    return [".".join(map(str, path)) for path in paths]


def _describe_nesting(structure: optree.PyTreeSpec) -> object:
    """As JSON, with "array" for a leaf. A named tuple or a class of the user's becomes a dict."""
    if structure.is_leaf():
        return "array"
    children = [_describe_nesting(child) for child in structure.children()]
    if structure.type in (list, tuple, type(None)):
        return {structure.type.__name__: children}
    keys = getattr(structure.type, "_fields", structure.entries())
    return {
        "dict": [
            [k if isinstance(k, int) else str(k), x] for k, x in zip(keys, children, strict=True)
        ]
    }


def _rebuild(nesting: Any, arrays: dict[str, Any], path: tuple[object, ...] = ()) -> Tree:
    if nesting == "array":
        return arrays[".".join(map(str, path))]
    ((kind, children),) = nesting.items()
    entries = children if kind == "dict" else enumerate(children)
    rebuilt = {key: _rebuild(child, arrays, (*path, key)) for key, child in entries}
    items = list(rebuilt.values())
    return {"dict": rebuilt, "list": items, "tuple": tuple(items), "NoneType": None}[kind]


def save_weights(path: str | os.PathLike[str], weights: Tree) -> None:
    """Writes a pytree of arrays under names such as `layers.0.w`.

    The file is NumPy's archive if `path` ends in .npz, and otherwise safetensors. One that is
    already there is replaced only once the new one is complete.
    """
    leaves, structure = trees.flatten(weights)
    names = _names(structure)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ShapeError(f"two arrays would both be saved as {repeated[0]!r}")
    is_archive = os.fsdecode(path).lower().endswith(".npz")
    if "__metadata__" in names and not is_archive:
        raise ShapeError("safetensors reserves the name '__metadata__'")
    arrays = {
        name: np.asarray(to_numpy(x), order="C") for name, x in zip(names, leaves, strict=True)
    }
    for name, x in arrays.items():
        if x.dtype == np.complex128 and not is_archive:
            raise TraceError(f"{name} holds complex128, which safetensors lacks; save it as .npz")
    metadata = {_NESTING_KEY: json.dumps(_describe_nesting(structure))}
    write_file(path, (encode_npz if is_archive else safetensors.numpy.save)(arrays, metadata))


def _has_numpy_type(x: object) -> bool:
    return isinstance(getattr(x, "dtype", None), np.dtype)


def _convert(found: Array, dtype: np.dtype[Any], subject: str) -> Array:
    """Rounds floats to floats. Any other change of a value is an error."""
    if dtypes.is_complex(found.dtype) and not dtypes.is_complex(dtype):
        raise TraceError(f"{subject}: {dtype} cannot hold {found.dtype}")
    with np.errstate(all="ignore"):
        converted = found.astype(dtype)
        if dtypes.is_float(found.dtype) and dtypes.is_float(dtype):
            return converted
        # Unlike float64, this type holds every 64-bit integer.
        changed = np.argwhere(converted.astype(np.clongdouble) != found.astype(np.clongdouble))
    if len(changed):
        place = changed[0].tolist()
        raise TraceError(
            f"{subject}: converting {found.dtype} to {dtype} would change the value "
            f"{found[tuple(place)]} at {place}"
        )
    return converted


def _fit(arrays: dict[str, Array], like: Tree, path: str) -> Tree:
    models, structure = trees.flatten(like)
    names = _names(structure)
    if arrays.keys() != set(names):
        missing, extra = sorted(set(names) - arrays.keys()), sorted(arrays.keys() - set(names))
        raise ShapeError(f"{path} does not fit: it lacks {missing} and has {extra} besides")
    notes: list[str] = []
    for name, model in zip(names, models, strict=True):
        found, wanted = arrays[name], model if _has_numpy_type(model) else to_numpy(model)
        if found.shape != wanted.shape:
            raise ShapeError(
                f"{name} in {path} is {found.dtype}{found.shape}, not {wanted.dtype}{wanted.shape}"
            )
        if found.dtype != wanted.dtype:
            arrays[name] = _convert(found, wanted.dtype, f"{name} in {path}")
            note = f"{name} from {found.dtype} to {wanted.dtype}"
            if (np.isinf(arrays[name]) != np.isinf(found)).any():
                notes.insert(0, f"{note} (where some of it became infinite)")
            else:
                notes.append(note)
    if notes:
        more = f", and {len(notes) - 1} more" if len(notes) > 1 else ""
        warnings.warn(f"{path}: converted {notes[0]}{more}", stacklevel=3)
    return trees.unflatten(structure, (arrays[name] for name in names))


def load_weights(path: str | os.PathLike[str], like: Tree = None) -> Tree:
    """Reads the pytree that `save_weights` wrote, or any safetensors or .npz file as a flat dict.

    Given `like`, it returns that structure, and checks every name and shape against it. An array
    of another dtype is converted, with a warning, unless that does more than round floats.
    """
    arrays, metadata = read_arrays(path)
    version = metadata.get(_VERSION_KEY, "1")
    if not version.isdecimal() or int(version) > _VERSION:
        raise ValueError(
            f"{path} has version {version} of nn-mlir's weights, but this nn-mlir reads up to "
            f"version {_VERSION}; upgrade nn-mlir"
        )
    if like is not None:
        return _fit(arrays, like, os.fspath(path))
    if _NESTING_KEY not in metadata:
        return arrays
    try:
        return _rebuild(json.loads(metadata[_NESTING_KEY]), arrays)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise ValueError(
            f"{path}: the nesting that it records does not fit its arrays; pass like= to ignore it"
        ) from None
