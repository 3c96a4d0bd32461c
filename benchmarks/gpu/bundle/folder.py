"""Writes a bundle whole, or not at all."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

SIZE_LIMIT = 60 * 2**20
PACKAGE = Path(__file__).parents[2]


@contextlib.contextmanager
def writing_bundle(folder: Path, script: str) -> Iterator[tuple[Path, Path]]:
    """Yields a draft to fill and a scratch folder. Adds the benchmarks, and `script` as run.py."""
    if folder.exists() and not all((folder / name).exists() for name in ("run.py", PACKAGE.name)):
        raise SystemExit(f"error: {folder} exists, and is not a bundle")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "bundle"
        draft.mkdir()
        yield draft, Path(scratch)
        shutil.copytree(PACKAGE, draft / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
        (draft / "run.py").write_text(script)
        (draft / "run.py").chmod(0o755)
        size = sum(path.stat().st_size for path in draft.rglob("*"))
        if size >= SIZE_LIMIT:
            raise SystemExit(f"error: the bundle takes {size / 2**20:.1f} MiB, which is too much")
        if folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)
    print(f"Wrote {folder} ({size / 2**20:.1f} MiB). Copy it anywhere, and start its run.py.")
