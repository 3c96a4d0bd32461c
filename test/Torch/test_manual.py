"""The code for PyTorch in the README and the manual."""

import re
from pathlib import Path

import pytest
import torch
from libraries import Library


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


@pytest.mark.on("cpu")
def test_the_export_gives_the_header_that_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert re.search(r"```c\n(.*?)```", page, re.DOTALL)[1] in Path("pair.h").read_text()
    assert Path("libnet.a").read_bytes().startswith(b"!<arch>")


@pytest.mark.on("cpu")
def test_the_readme_trains_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "README.md").read_text(), {"__name__": "readme"}
    exec(re.search(r"```python\n(import torch.*?)```", page, re.DOTALL)[1], names)
    assert names["energy"][0].weight.grad.any()
    x = torch.randn(7, 3)
    torch.testing.assert_close(Library(tmp_path / "libfield.so")(x), [names["forces"](x)])
