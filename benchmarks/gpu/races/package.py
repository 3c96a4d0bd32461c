"""Makes the Python package for another machine: MLIR is linked in, as far as it is used."""

import os
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind
import numpy as np

from ...harness.programs import run_tool

ROOT = Path(__file__).parents[3]
# Every Linux that has CUDA has these.
_SYSTEM_LIBRARIES = ("libc.", "libm.", "libgcc_s.", "libstdc++.", "ld-linux", "libz.")


def _ask(python: str, expression: str) -> str:
    return run_tool(python, "-c", f"import sysconfig; print({expression})").stdout.strip()


def _compile_bindings(python: str, scratch: Path) -> list[Path]:
    includes = [
        ROOT / "include",
        nanobind.include_dir(),
        Path(nanobind.include_dir()).parent / "ext/robin_map/include",
        np.get_include(),
        _ask(python, "sysconfig.get_path('include')"),
    ]
    flags = ["-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"]
    flags += ["-DNB_DOMAIN=nn_mlir", *(f"-I{folder}" for folder in includes)]
    sources = [
        Path(nanobind.source_dir()) / "nb_combined.cpp",
        *(ROOT / "python/bindings").glob("*.cpp"),
    ]

    def compile(source: Path) -> Path:
        output = scratch / f"{source.stem}.o"
        run_tool("ccache", "clang++-22", *flags, "-c", source, "-o", output)
        return output

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(compile, sources))


def _link(objects: list[Path], build: Path, module: Path) -> None:
    llvm = Path(run_tool("llvm-config-22", "--libdir").stdout.strip())
    archives = [
        *(build / "lib").rglob("libNN*.a"),
        *llvm.glob("libMLIR*.a"),
        *llvm.glob("libLLVM*.a"),
    ]
    run_tool(
        *("clang++-22", "-shared", "-s", "-fuse-ld=lld", "-o", module, *objects, *archives),
        "-Wl,--gc-sections,--icf=safe,--as-needed,--exclude-libs=ALL,--build-id=sha1",
        "-Wl,--disable-new-dtags,-rpath,$ORIGIN",
        *("-lzip", "-lboost_context", "-lz", "-l:libzstd.so.1"),
    )
    for line in run_tool("ldd", module).stdout.splitlines():
        name, _, rest = line.strip().partition(" => ")
        if rest and not name.startswith(_SYSTEM_LIBRARIES):
            shutil.copy(rest.split()[0], module.with_name(name))


def make_package(folder: Path, build: Path, python: str, scratch: Path) -> None:
    """Fills `folder`, for the PYTHONPATH of any Python of the same version as `python`."""
    package = folder / "nn_mlir"
    shutil.copytree(ROOT / "python/nn_mlir", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(build / "python/nn_mlir.dist-info", folder / "nn_mlir.dist-info")
    suffix = _ask(python, "sysconfig.get_config_var('EXT_SUFFIX')")
    _link(_compile_bindings(python, scratch), build, package / f"_native{suffix}")
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    run_tool(
        *(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"),
        *("--only-binary=:all:", "--target", folder),
        # That machine's PyTorch was built for its own.
        *(need for need in needs if not need.startswith("numpy")),
        f"--python-version={_ask(python, 'sysconfig.get_python_version()')}",
    )
