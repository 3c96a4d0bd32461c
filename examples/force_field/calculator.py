"""An ASE calculator on the exported library. It needs neither PyTorch nor nn_mlir."""

import ctypes
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import CalculationFailed, Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress
from numpy.typing import NDArray

from .neighbours import arrays_of

# As in potential.h.
_ELEMENT_TYPES = {"int64": 5, "float32": 12}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("capacity", ctypes.c_int64),
        ("element", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("extents", ctypes.c_int64 * 16),
    )


def _describe(x: NDArray[Any]) -> Any:
    return ctypes.byref(
        _Tensor(x.ctypes.data, x.nbytes, _ELEMENT_TYPES[x.dtype.name], x.ndim, x.shape)
    )


class CompiledPotential(Calculator):
    implemented_properties = ["energy", "free_energy", "forces", "stress"]  # noqa: RUF012

    def __init__(self, library: str | Path) -> None:
        super().__init__()
        self._library, self._context = ctypes.CDLL(str(Path(library).resolve())), ctypes.c_void_p()
        self._library.potential_get_error.restype = ctypes.c_char_p
        self._check(self._library.potential_create_context(None, ctypes.byref(self._context)))
        weakref.finalize(self, self._library.potential_destroy_context, self._context)

    def _check(self, status: int) -> None:
        if status:
            raise CalculationFailed(self._library.potential_get_error(self._context).decode())

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        assert self.atoms is not None
        energy, forces, virial = (
            np.empty(shape, np.float32) for shape in ((), (len(self.atoms), 3), (3, 3))
        )
        arrays = [*arrays_of(self.atoms), energy, forces, virial]
        self._check(self._library.potential_call_predict(self._context, *map(_describe, arrays)))
        self.results: dict[str, Any] = dict.fromkeys(("energy", "free_energy"), float(energy))
        self.results["forces"] = forces.astype(float)
        if self.atoms.cell.rank == 3:
            stress = virial.astype(float) / self.atoms.get_volume()
            self.results["stress"] = full_3x3_to_voigt_6_stress(stress)
