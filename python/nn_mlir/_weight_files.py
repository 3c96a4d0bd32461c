"""Named arrays and their metadata, as safetensors files and as NumPy's archives."""

import base64
import io
import json
import os
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from typing import BinaryIO

import ml_dtypes
import numpy as np
import safetensors

from ._arrays import Array

Contents = tuple[dict[str, Array], dict[str, str]]

# An archive keeps its metadata in its comment, where NumPy does not look.
_COMMENT_MARK, _MAX_COMMENT = b"nn_mlir:", 65535
# NumPy has no bfloat16, so the arrays that are listed under this key are stored as float32.
_BFLOAT16_KEY = "nn_mlir.bfloat16"
_SAFETENSORS_DTYPES = {"BOOL", "BF16", "F16", "F32", "F64", "C64"} | {
    f"{kind}{bits}" for kind in "IU" for bits in (8, 16, 32, 64)
}
_NEVER_LOADED = "which is never loaded; save the arrays as safetensors or with numpy.savez"
# What zipfile and NumPy raise for damaged bytes.
_DAMAGE = (
    AttributeError,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def _read_entry(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as entry:
        array: Array = np.lib.format.read_array(entry, allow_pickle=False)
        # Reaching the end compares the checksum.
        if entry.read(1):
            raise ValueError("it has extra data")
    if array.dtype.kind not in "biufc":
        raise ValueError(f"it holds {array.dtype}, not numbers")
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _read_npz(file: BinaryIO, path: str) -> Contents:
    arrays, metadata = {}, {}
    subject = f"{path} is truncated or is not a .npz archive"
    try:
        with zipfile.ZipFile(file) as archive:
            for name in archive.namelist():
                key = name.removesuffix(".npy")
                subject = f"{key} in {path} cannot be read"
                if name.endswith(".pkl"):
                    raise ValueError(f"it is a Python pickle, {_NEVER_LOADED}")
                if key in arrays:
                    raise ValueError("two entries have that name")
                arrays[key] = _read_entry(archive, name)
            subject = f"the comment of {path} is damaged"
            if archive.comment.startswith(_COMMENT_MARK):
                packed = base64.b64decode(archive.comment.removeprefix(_COMMENT_MARK))
                metadata = {k: str(v) for k, v in json.loads(zlib.decompress(packed)).items()}
            for key in json.loads(metadata.pop(_BFLOAT16_KEY, "[]")):
                arrays[key] = arrays[key].astype(ml_dtypes.bfloat16)
    except _DAMAGE as error:
        raise ValueError(f"{subject}: {error}") from None
    return arrays, metadata


def encode_npz(arrays: dict[str, Array], metadata: dict[str, str]) -> bytes:
    if narrow := [name for name, x in arrays.items() if x.dtype == ml_dtypes.bfloat16]:
        metadata = {**metadata, _BFLOAT16_KEY: json.dumps(narrow)}
    comment = _COMMENT_MARK + base64.b64encode(zlib.compress(json.dumps(metadata).encode(), 9))
    if len(comment) > _MAX_COMMENT:
        raise ValueError("a .npz archive cannot record so large a pytree; save it as .safetensors")
    if any("\0" in name for name in arrays):
        raise ValueError("a name in a .npz archive cannot hold a null character")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        for name, x in arrays.items():
            # An entry's default date is fixed, so equal weights give equal files.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(
                    entry, x.astype(np.float32) if x.dtype == ml_dtypes.bfloat16 else x
                )
    return file.getvalue()


def _read_safetensors(file: BinaryIO, path: str) -> Contents:
    try:
        # This name reaches the open file whatever bytes its own name has.
        with safetensors.safe_open(f"/dev/fd/{file.fileno()}", framework="numpy") as opened:
            arrays = {}
            for name in opened.keys():  # noqa: SIM118
                if (dtype := opened.get_slice(name).get_dtype()) not in _SAFETENSORS_DTYPES:
                    raise ValueError(
                        f"{name} in {path} has the dtype {dtype}, which nn-mlir lacks; "
                        "save it as F32, F16 or BF16"
                    )
                arrays[name] = opened.get_tensor(name)
            return arrays, opened.metadata() or {}
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is not a safetensors file: {error}") from None


def _read_seekable(file: BinaryIO, path: str) -> Contents:
    file.seek(0)
    start = file.read(9)
    # A safetensors file starts with its header's length, which may look like any signature.
    if start[4:] != b"\0\0\0\0{":
        if start.startswith(b"PK"):
            return _read_npz(file, path)
        if start.startswith(b"\x80"):
            raise ValueError(f"{path} is a Python pickle, {_NEVER_LOADED}")
        if start.startswith(b"\x93NUMPY"):
            raise ValueError(f"{path} is one .npy array, which has no name; use numpy.load")
    return _read_safetensors(file, path)


def read_arrays(path: str | os.PathLike[str]) -> Contents:
    """Returns a file's arrays, in C order and the host's byte order, and its metadata."""
    with open(path, "rb") as file:  # noqa: PTH123
        if file.seekable():
            return _read_seekable(file, os.fspath(path))
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            return _read_seekable(copy, os.fspath(path))
