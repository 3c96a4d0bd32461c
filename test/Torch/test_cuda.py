"""CUDA tensors on a real card: pytest test/Torch --target=cuda."""

import copy

import pytest
import torch
from comparing import assert_matches_eager, compiled
from torch import nn
from torch.nn import functional

import nn_mlir
import nn_mlir.torch

pytestmark = pytest.mark.on("cuda")


@pytest.fixture(autouse=True)
def _plain_f32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device="cuda", requires_grad=True)


def convnet():
    layers = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Tanh(), nn.AvgPool2d(2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, 5)).cuda()


def relative_error(found, wanted):
    return float((found.detach().double() - wanted).norm() / wanted.detach().norm())


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("training", [True, False])
def test_convolutional_network(layout, training):
    model = convnet().double().to(memory_format=layout).train(training)
    assert_matches_eager(model, random(4, 3, 8, 8).contiguous(memory_format=layout))


def test_ops_that_only_a_gpu_has():
    def f(x, theta, weight):
        grid = functional.affine_grid(theta, x.shape, align_corners=True)
        return functional.rms_norm(functional.grid_sample(x, grid, align_corners=True), [6], weight)

    assert_matches_eager(f, random(2, 3, 5, 6), random(2, 2, 3), random(6), order=1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("options", [{}, {"is_causal": True}, {"attn_mask": True}], ids=str)
def test_attention_is_as_exact_as_eagers(dtype, options):
    if "attn_mask" in options:
        options = {"attn_mask": torch.rand(40, 40, device="cuda") < 0.7}

    def results(f, tensors):
        y = f(*tensors, **options)
        return [y, *torch.autograd.grad(y.double().sin().sum(), tensors)]

    def attend(*tensors, **options):
        return functional.scaled_dot_product_attention(*tensors, **options)

    tensors = [random(2, 4, 40, 32, dtype=dtype) for _ in range(3)]
    exact = results(attend, [x.double() for x in tensors])
    found = zip(results(compiled(attend), tensors), results(attend, tensors), exact, strict=True)
    for ours, eagers, wanted in found:
        assert relative_error(ours, wanted) <= 2 * relative_error(eagers, wanted) + 1e-6


def test_autocast():
    model, x = convnet(), random(4, 3, 8, 8, dtype=torch.float32)
    with torch.autocast("cuda", torch.bfloat16):
        ours, eagers = compiled(model)(x), model(x)
    assert ours.dtype == torch.bfloat16
    assert relative_error(ours, eagers.double()) < 2e-2


def test_follows_the_switch_for_tf32():
    a, b = (random(512, 512, dtype=torch.float32) for _ in range(2))
    f, exact = compiled(lambda a, b: a @ b), a.double() @ b.double()
    assert relative_error(f(a, b), exact) < 1e-6
    torch.set_float32_matmul_precision("high")
    try:
        assert 1e-5 < relative_error(f(a, b), exact) < 1e-3
    finally:
        torch.set_float32_matmul_precision("highest")


def test_mixes_with_the_cpu():
    def f(x, scale, table):
        return (x * scale + table.exp().cuda()).sin().cpu() * 2

    on_cpu = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((), (3,))]
    assert_matches_eager(f, random(3), *on_cpu)


def test_takes_tensors_that_are_not_aligned():
    x = random(9)
    torch.testing.assert_close(compiled(torch.sin)(x[1:]), x[1:].sin())


def test_queues_on_the_current_stream_and_does_not_wait():
    f, x = compiled(lambda x: (x @ x).tanh().sum()), random(64, 64)
    with torch.cuda.stream(torch.cuda.Stream()) as _:
        torch.cuda.synchronize()
        for _ in range(6):
            torch.autograd.grad(f(x * 1), x)
        torch.cuda._sleep(2 * 10**9)
        slept = torch.cuda.Event()
        slept.record()
        (slope,) = torch.autograd.grad(f(x * 2), x)
        assert not slept.query()
        (wanted,) = torch.autograd.grad((4 * x @ x).tanh().sum(), x)
        torch.testing.assert_close(slope, wanted)


def test_takes_its_temporaries_from_pytorch():
    x = torch.randn(4096, 4096, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        before = torch.cuda.memory_allocated()
        compiled(lambda x: (x @ x @ x).sum())(x)
        assert torch.cuda.memory_allocated() - before >= x.nbytes


def test_a_bad_index_stops_the_step_before_any_gradient():
    model = nn.Embedding(5, 3).cuda()
    f = compiled(lambda indices: model(indices).sum())
    good, bad = torch.tensor([[1, 4], [1, 5]], device="cuda")
    with pytest.raises(IndexError, match="out of range"):
        f(bad).backward()
    assert model.weight.grad is None
    with torch.no_grad(), pytest.raises(IndexError, match="out of range"):
        f(bad)
    f(good).backward()
    assert model.weight.grad.sum() == 6


def test_runs_in_a_graph_of_pytorchs():
    f, x = compiled(lambda x: (x @ x).tanh()), torch.randn(32, 32, device="cuda")
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        f(x)
    with torch.cuda.graph(graph, stream=stream):
        y = f(x)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, (x @ x).tanh(), atol=1e-4, rtol=1e-4)


def test_function():
    f = nn_mlir.torch.function(lambda x, y: nn_mlir.tanh(x) * y)
    x, y = random(5), random(5)
    torch.testing.assert_close(f(x, y), x.tanh() * y)
    assert torch.autograd.gradgradcheck(f, (x, y))


def test_trains_under_ddp_with_nccl(tmp_path):
    torch.distributed.init_process_group(
        "nccl", init_method=f"file://{tmp_path}/store", rank=0, world_size=1
    )
    try:
        model = convnet().double()
        twin = copy.deepcopy(model)
        ours = compiled(nn.parallel.DistributedDataParallel(model, device_ids=[0]))
        for _ in range(5):
            x = random(4, 3, 8, 8)
            for net in ours, twin:
                net.zero_grad()
                net(x).square().mean().backward()
                torch.optim.SGD(net.parameters(), 0.1).step()
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
    finally:
        torch.distributed.destroy_process_group()
