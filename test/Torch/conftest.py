import itertools

import pytest
import torch
from libraries import Library
from simulation import Simulated

import nn_mlir.torch
from nn_mlir.torch._runtime import targets as _targets


def pytest_addoption(parser):
    parser.addoption(
        "--target",
        choices=["cpu", "cuda-sim", "cuda"],
        default="cpu",
        help="where the compiled parts run",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*targets): runs only with one of these as --target")
    config.addinivalue_line("markers", "large: takes long on the simulated device")
    if config.getoption("--target") == "cuda-sim":
        _targets.Host = lambda winograd: Simulated(_targets.CPU)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("on"):
        if item.config.getoption("--target") not in marker.args:
            pytest.skip(f"needs --target={marker.args[0]}")


@pytest.fixture(autouse=True)
def _fresh_start():
    torch._dynamo.reset()
    nn_mlir.torch.report(clear=True)
    torch.manual_seed(0)


@pytest.fixture
def export(tmp_path, request):
    """Exports a function for the target under test, and loads the library."""
    numbers = itertools.count()

    def run(f, *examples, **options):
        path = tmp_path / f"libexported{next(numbers)}.so"
        nn_mlir.torch.export(
            f, path, *examples, target=request.config.getoption("--target"), **options
        )
        return Library(path)

    return run
