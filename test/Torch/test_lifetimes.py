"""What a backward pass reads, keeps and calls, and PyTorch's contract for tensors."""

import gc
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from comparing import compiled
from torch import nn
from torch.utils.checkpoint import checkpoint

import nn_mlir
import nn_mlir.torch
from nn_mlir._profiling import observing


def assert_same_story(story, **tolerances):
    """`story(wrap)` gives the same whether `wrap` compiles a function or not."""
    endings = []
    for wrap in compiled, lambda function: function:
        torch.manual_seed(1)
        endings.append(story(wrap))
    torch.testing.assert_close(*endings, **tolerances)


@pytest.mark.parametrize("order", [1, 2])
def test_what_eager_does_not_save_may_change_unseen(order):
    def story(wrap):
        memory = np.ones((600, 1000), "f4")
        table, w = torch.from_numpy(memory), torch.randn(1000, requires_grad=True)
        bias = torch.randn(1000, requires_grad=True)
        loss = wrap(lambda: ((table[:3] + bias).sin() * w).square().sum())()
        memory[:] = 5
        bias.data.zero_()
        slopes = torch.autograd.grad(loss, [w, bias], create_graph=order > 1)
        return slopes if order == 1 else torch.autograd.grad(slopes[0].square().sum(), [w, bias])

    assert_same_story(story, rtol=1e-4, atol=1e-4)


def test_an_input_does_not_outlive_the_backward_pass():
    w, x = torch.randn(7, requires_grad=True), torch.randn(50, 7)
    memory = weakref.ref(x.untyped_storage())
    loss = compiled(lambda x: (x.mean(0) * w).sum())(x)
    loss.backward()
    del x
    gc.collect()
    assert memory() is None
    assert loss.grad_fn is not None


def test_each_order_runs_the_forward_pass_once():
    w, x = torch.randn(64, 64, requires_grad=True), torch.randn(8, 64, requires_grad=True)
    (slope,) = torch.autograd.grad(compiled(lambda x: (x @ w).sin().sum())(x), x, create_graph=True)
    wanted = -((x @ w).sin() * w.sum(0)) @ w.T
    x.data.zero_()
    torch.testing.assert_close(torch.autograd.grad(slope.sum(), x)[0], wanted, rtol=1e-3, atol=1e-2)


def test_nothing_behind_an_unused_output_is_called():
    heads, called = nn.ModuleList(nn.Linear(3, 3) for _ in range(3)), []
    for number, head in enumerate(heads):
        head.weight.register_hook(lambda _, number=number: called.append(number))
    outputs = compiled(lambda x: (heads[1](heads[0](x)), heads[2](heads[0](x))))(torch.randn(2, 3))
    outputs[1].sum().backward()
    assert sorted(called) == [0, 2]
    assert heads[1].weight.grad is None


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_checkpoint_replays_the_draws(reentrant):
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.4).double()
    run, slopes = compiled(lambda x: layer(x)), []
    for call in run, lambda x: checkpoint(run, x, use_reentrant=reentrant):
        torch.manual_seed(3)
        x = torch.randn(4, 2, 8, dtype=torch.float64, requires_grad=True)
        call(x).pow(3).sum().backward()
        slopes.append(x.grad)
    torch.testing.assert_close(*slopes)


def test_draws_do_not_depend_on_where_the_graph_is_cut():
    def noisy(x):
        # With gradients, the graph is cut after `hidden`.
        hidden = F.dropout(x, 0.5).exp()
        return hidden, F.dropout(hidden, 0.5) + torch.rand_like(x)

    run, results = compiled(noisy), []
    for needs_gradient in False, True:
        torch.manual_seed(2)
        results.append(run(torch.ones(100, requires_grad=needs_gradient)))
    torch.testing.assert_close(*results)


def test_memory_can_be_freed_and_given_back():
    """As FSDP does to its parameters between the two passes."""

    def story(wrap):
        w, x = torch.randn(6, 5, requires_grad=True), torch.randn(4, 6, requires_grad=True)
        y, kept = wrap(lambda x: (x @ w).tanh())(x), w.detach().clone()
        w.untyped_storage().resize_(0)
        w.untyped_storage().resize_(kept.nbytes)
        w.data.copy_(kept)
        y.sum().backward()
        return x.grad, y.detach().clone().resize_(100)[:20]

    assert_same_story(story)
    assert compiled(torch.sin)(torch.ones(3)).resize_(1000).shape == (1000,)


def test_a_zero_tensor_has_no_memory_to_read():
    zeros = torch._efficientzerotensor(500)
    assert nn_mlir.jit(lambda x: (x + 1).sum())(zeros) == 500


def test_a_donation_is_a_new_version():
    x = torch.ones(4)
    nn_mlir.jit(lambda x: 2 * x, donate_argnums=0)(x)
    assert (x.tolist(), x._version) == ([2] * 4, 1)


def test_a_layer_may_not_close_over_a_tensor():
    gain = torch.ones(3)
    with pytest.raises(nn_mlir.Error, match="argument"):
        nn_mlir.torch.function(lambda x: x * gain)(torch.ones(3))


@pytest.mark.on("cpu")
@pytest.mark.parametrize("retain_graph", [False, True])
def test_a_backward_pass_frees_what_it_has_read_before_it_ends(retain_graph):
    layers = nn.Sequential(*(part for _ in range(4) for part in (nn.Linear(256, 256), nn.Tanh())))
    x, stored, counts = torch.randn(512, 256), [], []

    def keep(tensor):
        if tensor.shape == x.shape and tensor.data_ptr() != x.data_ptr():
            stored.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    class Counter:
        def begin(self, kernel):
            counts.append(sum(storage() is not None for storage in stored))

        def end(self, kernel, cost):
            pass

    wanted = torch.autograd.grad(layers(x).square().sum(), list(layers.parameters()))
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = compiled(lambda x: layers(x).square().sum())(x)
    with observing(Counter()):
        found = torch.autograd.grad(loss, list(layers.parameters()), retain_graph=retain_graph)
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)
    assert (counts[0], counts[-1]) == (4, 4 if retain_graph else 0)
    if retain_graph:
        torch.testing.assert_close(torch.autograd.grad(loss, list(layers.parameters())), found)
    assert all(gradient.untyped_storage().resizable() for gradient in found)
