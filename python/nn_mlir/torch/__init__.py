"""nn-mlir inside PyTorch.

`torch.compile(model, backend="nn_mlir")` finds `backend` by itself, without this import.
"""

from ._backend import backend
from ._compile import compile
from ._errors import FallbackWarning, UnsupportedError
from ._export import export
from ._function import function
from ._modules import ActiveShift2d, ConvLSTM2d
from ._report import Report, report

__all__ = [
    "ActiveShift2d",
    "ConvLSTM2d",
    "FallbackWarning",
    "Report",
    "UnsupportedError",
    "backend",
    "compile",
    "export",
    "function",
    "report",
]
