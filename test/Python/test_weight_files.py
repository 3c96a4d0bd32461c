"""Weights as people save them, and what saving does to the file that is there."""

import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import nn_mlir as nn

MATRIX = np.array([[1, 2.5, 3], [4, 5, -6]], np.float32)
ARRAYS = {
    "fortran": np.asfortranarray(MATRIX),
    "big-endian": MATRIX.astype(">f4"),
    "scalar": np.array(0.25, ">f8"),
    "empty": np.zeros((0, 3), np.int64),
    "côté": np.array([True, False]),
}


def save_npz(path, arrays, version=None, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.lib.format.write_array(entry, array, version)


def save_safetensors(path, arrays):
    nn.save_weights(path.with_suffix(""), arrays)
    path.with_suffix("").rename(path)


WRITERS = {
    "safetensors": save_safetensors,
    "npz": lambda path, arrays: np.savez(path, **arrays),
    "compressed": lambda path, arrays: np.savez_compressed(path, **arrays),
    "version 2": lambda path, arrays: save_npz(path, arrays, (2, 0)),
    "version 3": lambda path, arrays: save_npz(path, arrays, (3, 0)),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mon modèle \udcff.npz"


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("is_piped", [False, True])
def test_every_form_gives_the_same_arrays(path, writer, is_piped):
    WRITERS[writer](path, ARRAYS)
    if is_piped:
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            loaded = nn.load_weights(f"/dev/fd/{cat.stdout.fileno()}")
    else:
        loaded = nn.load_weights(path)
    assert loaded.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        clean = array.astype(array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(loaded[name], clean, strict=True)
        assert loaded[name].flags.c_contiguous and loaded[name].flags.writeable


def test_a_header_length_is_not_taken_for_a_signature(path):
    lengths = set()
    for size in range(1, 256, 8):
        safetensors.numpy.save_file({"w" * size: MATRIX}, path.with_name("plain"))
        lengths.add(path.with_name("plain").read_bytes()[0])
        assert list(nn.load_weights(path.with_name("plain"))) == ["w" * size]
    assert 0x80 in lengths


@pytest.mark.parametrize("writer", ["safetensors", "npz"])
def test_another_dtype_is_converted_with_a_warning(path, writer):
    WRITERS[writer](path, {"step": np.array(7), "w": np.array([0.1, -2])})
    with pytest.warns(UserWarning, match="converted step from int64 to int32, and 1 more") as notes:
        loaded = nn.load_weights(path, like={"step": np.int32(0), "w": np.zeros(2, "f4")})
    assert notes[0].filename == __file__
    assert repr(loaded) == repr({"step": np.array(7, "i4"), "w": np.array([0.1, -2], "f4")})


def test_rounding_to_infinity_is_pointed_out(path):
    nn.save_weights(path, {"a": np.ones(1), "w": np.array([1e300])})
    with pytest.warns(UserWarning, match="w from float64 to bfloat16 .*became infinite"):
        loaded = nn.load_weights(path, like=dict.fromkeys("aw", np.zeros(1, nn.bfloat16)))
    assert (loaded["a"], loaded["w"]) == (1, np.inf)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**31, "i4"),
        (-1, "u8"),
        (2, "?"),
        (2**24 + 1, "f4"),
        (2**53 + 1, "f8"),
        (257, nn.bfloat16),
        (0.5, "i8"),
        (2.0**63, "i8"),
        (np.nan, "i4"),
    ],
)
def test_a_conversion_that_changes_an_integer_is_refused(path, value, dtype):
    nn.save_weights(path, {"counts": np.array([1, value])})
    with pytest.raises(nn.TraceError, match=r"counts in .* would change the value \S+ at \[1\]"):
        nn.load_weights(path, like={"counts": np.zeros(2, dtype)})


class Marker:
    """Unpickling it makes a directory."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_are_never_loaded(path):
    marker = Marker(path.with_name("unpickled"))
    path.write_bytes(pickle.dumps(marker))
    with pytest.raises(ValueError, match="is a Python pickle, which is never loaded"):
        nn.load_weights(path)
    with zipfile.ZipFile(path, "w") as as_torch_saves:
        as_torch_saves.writestr("model/data.pkl", pickle.dumps(marker))
    with pytest.raises(ValueError, match="is a Python pickle, which is never loaded"):
        nn.load_weights(path)
    np.savez(path, config=np.array([marker]))
    with pytest.raises(ValueError, match=r"config in .* Object arrays cannot be loaded"):
        nn.load_weights(path)
    assert not marker.path.exists()


@pytest.mark.parametrize("writer", ["safetensors", "npz", "compressed"])
def test_a_damaged_file_is_a_value_error(path, writer):
    WRITERS[writer](path, {"w": MATRIX})
    data = path.read_bytes()
    for end in range(len(data)):
        path.write_bytes(data[:end])
        with pytest.raises(ValueError, match="mon modèle"):
            nn.load_weights(path)
    # An archive has checksums, so what it gives must be right.
    for place in range(len(data)):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x41]) + data[place + 1 :])
        try:
            loaded = nn.load_weights(path)
        except ValueError as error:
            assert "mon modèle" in str(error)
        else:
            assert writer == "safetensors" or loaded["w"].tolist() == MATRIX.tolist()


@pytest.mark.parametrize("shape", [b"((2, 3", b"(%d,)" % 2**70, b"({[]}, 3)"])
def test_a_damaged_header_is_a_value_error(path, shape):
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': %s}" % shape
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("w.npy", b"\x93NUMPY\1\0%c\0%s" % (len(header), header))
    with pytest.raises(ValueError, match=r"w in .* cannot be read"):
        nn.load_weights(path)


def test_other_files_are_named_for_what_they_are(tmp_path):
    np.save(tmp_path / "one.npy", MATRIX)
    with pytest.raises(ValueError, match=r"is one \.npy array"):
        nn.load_weights(tmp_path / "one.npy")
    np.savez(tmp_path / "text.npz", title="a network")
    with pytest.raises(ValueError, match=r"title in .* not numbers"):
        nn.load_weights(tmp_path / "text.npz")
    with pytest.raises(IsADirectoryError):
        nn.load_weights(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"nowhere/w'"):
        nn.save_weights(tmp_path / "nowhere" / "w", MATRIX)


def test_saving_follows_the_rules_for_outputs(tmp_path):
    check = Path(__file__).parents[1] / "Tools" / "Inputs" / "replacing.py"
    name = "w" * 255
    save = f"import nn_mlir; nn_mlir.save_weights('{name}', [1.0])"
    command = [sys.executable, check, name, "--", sys.executable, "-B", "-c", save]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_an_export_leaves_signal_handlers_alone(tmp_path):
    received = []
    previous = signal.signal(signal.SIGUSR1, lambda number, _: received.append(number))
    try:
        nn.Program("func.func @main() { return }").export(tmp_path / "libempty.so")
        signal.raise_signal(signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert received == [signal.SIGUSR1]


def test_an_npz_is_numpys_and_keeps_its_nest(tmp_path):
    weights = {"layers": [(np.arange(3.0), None), {7: np.ones((), nn.bfloat16)}], "file": np.eye(2)}
    nn.save_weights(tmp_path / "w.npz", weights)
    with np.load(tmp_path / "w.npz") as archive:
        assert sorted(archive) == ["file", "layers.0.0", "layers.1.7"]
        assert archive["layers.1.7"].dtype == np.float32
    restored = nn.load_weights(tmp_path / "w.npz")
    np.testing.assert_equal(restored, weights)
    assert restored["layers"][1][7].dtype == nn.bfloat16


def test_safetensors_under_the_name_of_an_npz(tmp_path):
    nn.save_weights(tmp_path / "w.safetensors", [np.arange(3)])
    path = (tmp_path / "w.safetensors").rename(tmp_path / "w.npz")
    np.testing.assert_equal(nn.load_weights(path), [np.arange(3)])


def test_an_unknown_dtype_is_named(tmp_path):
    header = b'{"w":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]}}'
    (tmp_path / "w").write_bytes(len(header).to_bytes(8, "little") + header + b"ab")
    with pytest.raises(ValueError, match=r"w in .* has the dtype F8_E4M3"):
        nn.load_weights(tmp_path / "w")
