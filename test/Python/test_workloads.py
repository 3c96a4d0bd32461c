from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["conv3d_penalty", "convlstm_network", "transformer"])
def test_a_traced_workload_agrees_with_its_mlir_form(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.cpu import traced
    from benchmarks.workloads import networks as workloads

    written, ours = traced.both_forms(workloads.network(name, reduced=True))
    assert ours()[0] == pytest.approx(written()[0], rel=1e-5)
