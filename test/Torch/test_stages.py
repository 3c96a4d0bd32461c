"""What makes a step fast must not change it: saved residuals, shared threads, fewer products."""

from pathlib import Path

import pytest
import torch
from torch import nn


def compiled(model, **options):
    return torch.compile(model, backend="nn_mlir", options={"strict": True, **options})


@pytest.mark.on("cpu")
def test_the_backward_pass_takes_the_result_of_each_product():
    model = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 3))
    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: shapes.append(x.shape) or x, lambda x: x
    ):
        run = compiled(model)
        run(torch.randn(4, 5))
    # Like eager, it keeps no bias, nor the first weight.
    assert sorted(x for x in shapes if x.numel()) == [(3, 7), (4, 5), (4, 7)]


def test_results_that_are_kept_survive_later_steps():
    model, inputs = nn.Sequential(nn.Linear(256, 256), nn.Tanh()), torch.randn(4, 128, 256)
    found, wanted = [], []
    for run, results in (compiled(model), found), (model, wanted):
        losses = [run(x).square().sum() for x in inputs]
        for x, loss in zip(inputs, losses, strict=True):
            results += [run(x)[1:].detach(), *torch.autograd.grad(loss, model[0].weight)]
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_runs_on_the_threads_of_pytorch():
    if not torch.backends.openmp.is_available():
        pytest.skip("this PyTorch has no OpenMP")
    run, x = compiled(lambda x: x @ x), torch.randn(256, 256)
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = run(x)
        torch.set_num_threads(7)
        run(torch.ones(256, 256))
        # The team of 7 exists now, so an eager op that uses it starts no thread.
        tasks = set(Path("/proc/self/task").iterdir())
        torch.ones(1 << 20).sin()
        assert set(Path("/proc/self/task").iterdir()) <= tasks
        assert len(tasks) >= 7
        assert torch.equal(run(x), alone)
    finally:
        torch.set_num_threads(before)


@pytest.mark.on("cpu")
def test_winograd_is_an_option():
    model = nn.Conv2d(32, 32, 3, padding=1, bias=False)
    model.weight.data.copy_(torch.randint(-3, 4, model.weight.shape))
    x = torch.randint(-3, 4, (8, 32, 32, 32)).float()
    assert torch.equal(compiled(model)(x), model(x))
    torch.compiler.reset()
    error = (compiled(model, winograd=True)(x) - model(x)).abs().max()
    assert 0 < error < 1e-5 * model(x).abs().max()
