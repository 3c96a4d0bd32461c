"""A slice of `make opinfo`, and that its comparison can fail."""

import pytest
import torch
from opinfo.cases import OPS
from opinfo.checking import check

from nn_mlir import stop_gradient
from nn_mlir.torch._lowerings.registry import RULES, Rule, aten

NAMES = """add addmm bmm cat cumsum diagonal_scatter gather index_put linalg.vector_norm logsumexp
nn.functional.gelu nn.functional.nll_loss pow scatter_add split topk unfold var where"""
COMPLEX_NAMES = "abs div.no_rounding_mode fft.irfft2 index_put linalg.solve matmul pow vdot"


@pytest.mark.parametrize("name", NAMES.split())
def test_samples_match_eager(name):
    report = check(OPS[name], torch.float32, most=4)
    assert not report.failures
    assert report.differentiated


@pytest.mark.parametrize("form", ["dynamic", "flattened"])
@pytest.mark.parametrize("name", ["cat", "index_put", "nn.functional.layer_norm", "var"])
def test_other_forms_match_eager(name, form):
    report = check(OPS[name], torch.float64, most=3, form=form)
    assert not report.failures
    assert report.differentiated


@pytest.mark.parametrize(
    ("wrong", "label"),
    [(lambda out, x: x * -1.0001, "value 0"), (lambda out, x: stop_gradient(-x), "gradient 0")],
)
def test_a_wrong_rule_fails(monkeypatch, wrong, label):
    monkeypatch.setitem(RULES, aten.neg.default, Rule(wrong, random=False))
    (failure,) = check(OPS["neg"], torch.float32).failures
    assert label in failure


def test_only_a_listed_refusal_is_unsupported(monkeypatch):
    monkeypatch.delitem(RULES, aten.flip.default)
    listed = ["prims.rev.default: it has no lowering"]
    assert check(OPS["flip"], torch.float32, most=3, expected=listed).counts == {"unsupported": 3}
    assert check(OPS["flip"], torch.float32, most=3).counts == {"failed": 3}


def test_an_exception_in_a_rule_fails(monkeypatch):
    monkeypatch.setitem(RULES, aten.flip.default, Rule(lambda out, x: x.sum(99), random=False))
    report = check(OPS["flip"], torch.float32, most=3)
    assert report.counts == {"failed": 3}
    assert "refused unexpectedly" in report.failures[0]


@pytest.mark.parametrize("name", COMPLEX_NAMES.split())
def test_complex_samples_match_eager(name):
    report = check(OPS[name], torch.complex128, most=3)
    assert not report.failures
    assert report.differentiated
