"""The code in docs/pytorch.md."""

import re
from pathlib import Path

import pytest


@pytest.mark.filterwarnings("error::nn_mlir.torch.FallbackWarning")
def test_the_examples_compile_and_give_gradients():
    page = Path(__file__).parents[2] / "docs" / "pytorch.md"
    names = {"__name__": "manual"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    assert names["slope"].grad_fn.name() == "CompiledBackward"
    assert names["net"][0].weight.grad.any()
    assert names["hessians"].shape == (100, 1, 2, 2)
    assert not names["report"].count("cut")
    assert names["theta"].grad.any()
