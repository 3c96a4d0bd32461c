"""Atoms as the arrays that the force field takes. Units are eV and Å."""

from typing import Any

import numpy as np
from ase import Atoms
from ase.neighborlist import neighbor_list
from numpy.typing import NDArray

ELEMENTS = ["Cu", "Au"]
CUTOFF = 5.0


def arrays_of(atoms: Atoms) -> list[NDArray[Any]]:
    """Positions and species; and for each edge a centre, a neighbour and its image's offset."""
    symbols = atoms.get_chemical_symbols()
    if unknown := set(symbols) - set(ELEMENTS):
        raise ValueError(f"the force field knows {' and '.join(ELEMENTS)}, not {min(unknown)}")
    centres, neighbours, cells = neighbor_list("ijS", atoms, CUTOFF)
    return [
        np.array(atoms.positions, np.float32, order="C"),
        np.array([ELEMENTS.index(x) for x in symbols], np.int64),
        np.array(centres, np.int64),
        np.array(neighbours, np.int64),
        np.array(cells @ atoms.cell.array, np.float32, order="C"),
    ]
