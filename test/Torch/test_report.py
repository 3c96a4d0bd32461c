"""What users can see of the backend's work, and what it keeps between runs."""

import subprocess
import sys

import pytest
import torch
from comparing import compiled, events, random

import nn_mlir
import nn_mlir.torch
from nn_mlir.torch._capture import trace


def test_says_that_nothing_was_compiled():
    assert "compiled nothing" in str(nn_mlir.torch.report())


@pytest.mark.filterwarnings("ignore::nn_mlir.torch.FallbackWarning")
def test_names_each_event_with_its_line():
    def model(x):
        y = torch.matrix_exp(x.sin())
        if y.sum() > 1e9:
            return y
        return y.cos()

    run, first = compiled(model, strict=False), model.__code__.co_firstlineno
    for size in (2, 3):
        run(random(size, size))
    for kind, words, line in [
        ("fallback", "matrix_exp", 1),
        ("cut", "a branch depends on a tensor", 2),
        ("recompile", "size mismatch", 0),
        ("compiled", "any [?, ?]", 4),
    ]:
        places = [event.location[:2] for event in events(kind) if words in event.reason]
        assert (__file__, first + line) in places
    assert "y = torch.matrix_exp(x.sin())" in str(nn_mlir.torch.report(clear=True))
    assert not nn_mlir.torch.report().events


def test_modes_and_slices_of_a_module_list_cost_no_cut():
    layers = torch.nn.ModuleList(torch.nn.Linear(3, 3) for _ in range(3))

    def model(x):
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            x = x / x.max()
        for layer in layers[:-1]:
            x = layer(x)
        return x

    compiled(model)(torch.ones(3))
    assert [event.kind for event in nn_mlir.torch.report().events] == ["compiled"]


def test_equal_layers_are_captured_once(monkeypatch):
    calls, summarize = [], trace.summarize
    monkeypatch.setattr(trace, "summarize", lambda *args: calls.append(0) or summarize(*args))
    monkeypatch.setenv("NN_NO_CACHE", "1")
    layers = [x for _ in range(20) for x in (torch.nn.Linear(3, 3), torch.nn.Tanh())]
    compiled(torch.nn.Sequential(*layers))(torch.ones(2, 3, requires_grad=True))
    assert len(calls) == 2


SCRIPT = """
import sys, torch, nn_mlir.torch
from nn_mlir.torch._capture import segments
if sys.argv[1] == "warm":
    segments.capture = None
run = nn_mlir.torch.compile(lambda x: ((x * float(sys.argv[2])).sum(1)[1:], len(x)))
print([(y.tolist(), count) for y, count in (run(torch.ones(rows, 2)) for rows in (2, 3, 4))])
"""


@pytest.mark.on("cpu")
def test_the_disk_cache_holds_the_capture(tmp_path, monkeypatch):
    monkeypatch.setenv("NN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("NN_NO_CACHE", raising=False)
    for state, factor in ("cold", 2), ("warm", 2), ("cold", 3):
        printed = subprocess.check_output([sys.executable, "-c", SCRIPT, state, str(factor)])
        assert eval(printed) == [([2 * factor] * (rows - 1), rows) for rows in (2, 3, 4)]


def product(x):
    return (x @ x).sum()


@pytest.mark.on("cpu")
def test_kernels_have_the_lines_of_the_model():
    x, line = random(64, 64), product.__code__.co_firstlineno + 1
    with nn_mlir.profile() as profile:
        compiled(product)(x).backward()
    assert profile.lines[nn_mlir.errors.Location(__file__, line, 0)].flops >= 3 * 2 * 64**3
    with torch.profiler.profile() as theirs:
        compiled(product)(x).backward()
    names = [event.name for event in theirs.events()]
    assert names.count(f"nn_mlir::nn.matmul test_report.py:{line}") >= 3
