# ruff: noqa: F821 (lit provides `config`)
import os
import platform
import shlex
import shutil
import sys
from pathlib import Path

import lit.formats

config.name = "nn-mlir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(config.nn_binary_dir) / "test")
if config.has_cuda_libraries:
    config.available_features.add("cuda-libraries")
if config.has_cuda:
    config.available_features.add("cuda")
if config.has_aarch64 and shutil.which("qemu-aarch64"):
    config.available_features.add("qemu-aarch64")
if config.has_python_module:
    config.available_features.add("python-module")
if config.has_fuzzers:
    config.available_features.add("fuzzers")
if config.asan_library:
    config.available_features.add("asan")
if platform.machine() == "x86_64":
    config.available_features.add("x86-64")
# LLVM's inline allocators would poison memory that a libMLIR built without ASan
# then hands out. A refused allocation is something that the tests ask for. A
# report aborts, so that it cannot pass for the status 1 of an expected error.
asan_options = "allow_user_poisoning=0:allocator_may_return_null=1:abort_on_error=1"
# ASan must be loaded before a library that uses it. CPython leaks on purpose when it exits.
preload = f"env LD_PRELOAD={config.asan_library} ASAN_OPTIONS={asan_options}:detect_leaks=0 "
config.substitutions += [
    # For a script that loads the package, or a compiled library.
    ("%host_python", (preload if config.asan_library else "") + "%python"),
    ("%python", shlex.quote(sys.executable)),
    ("%build_dir", shlex.quote(config.nn_binary_dir)),
    ("%cc", f"{config.c_compiler} -Wall -Wextra -Wpedantic -Werror"),
    ("%cxx", f"{config.cxx_compiler} -Wall -Wextra -Wpedantic -Werror"),
    ("%cmake_toolchain", shlex.join(config.cmake_toolchain_options)),
    ("%cmake", shlex.quote(config.cmake)),
    ("%cuda_stub", shlex.quote(config.cuda_stub)),
    (
        "%runner_libraries",
        ",".join(f"{config.llvm_tools_dir}/../lib/libmlir_{x}runner_utils.so" for x in ("", "c_")),
    ),
    ("%mlir_includes", shlex.quote(config.mlir_includes)),
]
config.environment["PATH"] = os.pathsep.join(
    [str(Path(config.nn_binary_dir) / "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
if "NN_CUDNN_LIBRARY" in os.environ:
    config.environment["NN_CUDNN_LIBRARY"] = os.environ["NN_CUDNN_LIBRARY"]
config.environment["NN_NO_CACHE"] = "1"
config.environment["PYTHONPATH"] = str(Path(config.nn_binary_dir) / "python")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["ASAN_OPTIONS"] = asan_options
config.environment["LSAN_OPTIONS"] = (
    f"suppressions='{Path(__file__).with_name('leaks.supp')}':print_suppressions=0"
)
config.environment["UBSAN_OPTIONS"] = "print_stacktrace=1:abort_on_error=1"
