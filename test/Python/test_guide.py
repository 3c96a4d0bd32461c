import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "python.md"


def code_blocks(page=GUIDE):
    """Each with the number of lines before it."""
    text = page.read_text()
    blocks = re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [(text.count("\n", 0, block.start(1)), block[1]) for block in blocks]


def run(page):
    scope = {}
    for start, code in code_blocks(page):
        exec(compile("\n" * start + code, page, "exec"), scope)
    return scope


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(GUIDE)
    assert (tmp_path / "predict.h").exists()


def test_the_page_on_calls_runs():
    assert run(GUIDE.with_name("python-calls.md"))["w"].shape == (3,)


def test_deformable_convolution_is_short():
    (code,) = (code for _, code in code_blocks() if "def deformable_conv" in code)
    assert code.count("\n") <= 25


def test_the_page_on_kernels_runs():
    assert run(GUIDE.with_name("kernels.md"))["curvature"].shape == (2, 8, 300, 16)
