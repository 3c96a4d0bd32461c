# Each target installs what it lacks on Debian 12. With an MLIR of your own, use
# CMake directly: see docs/building.md.

PYTHON := .venv/bin/python
DEMO := build/demo
INSTALL := scripts/install_packages.sh
WITH_TOOLS := PATH="$(CURDIR)/build/bin:$$PATH"
# A Python with scripts/requirements-peers.txt. Name your own to save installing one.
BENCH_PYTHON ?= build/peers/bin/python
PEERS := $(if $(filter build/peers/%,$(BENCH_PYTHON)),build/peers/installed)
TORCH_PYTHON := PYTHONPATH="$(CURDIR)/build/python" $(BENCH_PYTHON)
EXAMPLE_PYTHON := PYTHONPATH="$(CURDIR)/build/python:$(CURDIR)/examples" $(BENCH_PYTHON)
PLUGIN_FLAGS = -std=c++20 -isystem $(shell llvm-config-22 --includedir)
CXX_SOURCES = $(shell find benchmarks cmake examples include lib python scripts test tools -name '*.h' -o -name '*.c' -o -name '*.cpp')

.DELETE_ON_ERROR:
.PHONY: test-clean-root build demo examples fine-tune force-field test test-aarch64 test-gpu test-cudnn test-large test-jax test-torch test-torch-newest test-torch-gpu opinfo fuzz bench bench-research bench-forces bench-derivatives bench-kernels bench-torch bench-libraries bench-calls bench-efficiency bench-long-runs bench-scaling gpu-bundle gpu-races gpu-counters wheel test-wheel build-sanitize sanitize fuzz-inputs lint format clean toolchain linters

build: toolchain $(PYTHON)
	test -f build/build.ninja || cmake --preset debian
	cmake --build build

demo: build $(PYTHON)
	$(INSTALL) dataset-fashion-mnist
	$(PYTHON) examples/fashion_mnist_to_npy.py $(DEMO)
	build/bin/nn-runner examples/fashion_mnist.mlir --init=init --entry=step --eval=eval \
	  --steps=3000 --save=$(DEMO)/weights.npz \
	  --input=train_images=$(DEMO)/train_images.npy --input=train_labels=$(DEMO)/train_labels.npy \
	  --input=test_images=$(DEMO)/test_images.npy --input=test_labels=$(DEMO)/test_labels.npy

# Some of them: make examples EXAMPLES=active_shift EXAMPLE_FLAGS=--seed=1
EXAMPLES ?= next_frame spatial_transformer active_shift gradient_penalty poisson

examples: build $(PYTHON)
	$(INSTALL) dataset-fashion-mnist
	mkdir -p build/pictures
	for name in $(EXAMPLES); do \
	  PYTHONPATH=build/python $(PYTHON) examples/$$name.py \
	    --picture=build/pictures/$$name.png $(EXAMPLE_FLAGS) || exit; \
	done

fine-tune: build $(PEERS)
	$(INSTALL) dataset-fashion-mnist
	mkdir -p build/pictures
	$(TORCH_PYTHON) examples/fine_tune.py --picture=build/pictures/fine_tune.png $(EXAMPLE_FLAGS)

force-field: build $(PEERS)
	$(EXAMPLE_PYTHON) -m force_field --cc=clang-22 --output=build/force-field $(EXAMPLE_FLAGS)

test: build $(PYTHON)
	$(INSTALL) pkg-config qemu-user
	$(PYTHON) scripts/run_tests.py build/test

# The integration tests, cross-compiled and emulated.
test-aarch64: build $(PYTHON)
	$(INSTALL) qemu-user
	$(PYTHON) scripts/run_tests.py build/test-aarch64

test-gpu: build $(PYTHON)
	@test -d build/test-gpu || { echo "error: the build found no CUDA toolkit" >&2; exit 1; }
	$(PYTHON) scripts/run_tests.py build/test-gpu

# The oldest cuDNN that is supported, and the newest that pip offers. They take 3.5 GB.
CUDNN_oldest := nvidia-cudnn-cu12==9.8.0.87 nvidia-cuda-nvrtc-cu12
CUDNN_newest := nvidia-cudnn-cu13

test-cudnn: build build/cudnn-oldest/installed build/cudnn-newest/installed
	for end in oldest newest; do \
	  NN_CUDNN_LIBRARY="$(CURDIR)/build/cudnn-$$end/site-packages/nvidia/cudnn/lib/libcudnn.so.9" \
	    $(PYTHON) scripts/run_tests.py build/test --filter='CudaLibraries/|cudnn-plans|gpu_libraries' || exit; \
	done

build/cudnn-%/installed: | $(PYTHON)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --target=$(@D)/site-packages $(CUDNN_$*)
	touch $@

test-torch: build $(PEERS)
	$(INSTALL) dataset-fashion-mnist
	$(TORCH_PYTHON) -m pytest -q -p no:cacheprovider test/Torch
	$(TORCH_PYTHON) -B test/Torch/run_opinfo.py --jobs=$$(nproc) --order=2 --dtypes=float64 --most=2

# The newest PyTorch that pip offers. With its CUDA libraries it takes 6 GB.
test-torch-newest: build build/torch-newest/installed
	$(INSTALL) dataset-fashion-mnist
	PYTHONPATH="$(CURDIR)/build/python" build/torch-newest/bin/python -m pytest -q -p no:cacheprovider test/Torch

build/torch-newest/installed: scripts/requirements-peers.txt | $(PYTHON)
	$(PYTHON) -m venv $(@D)
	sed -E 's/^(torch|torchvision)~=.*/\1/; /^(folx|jax)/d' $< > $(@D)/requirements.txt
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --upgrade --requirement $(@D)/requirements.txt
	touch $@

test-torch-gpu: build $(PEERS)
	$(INSTALL) dataset-fashion-mnist
	$(TORCH_PYTHON) -m pytest -q -p no:cacheprovider test/Torch --target=cuda-sim $(TORCH_FLAGS)

# Some ops: make opinfo OPINFO_FLAGS="'linalg.*' sum --order=2"
opinfo: build $(PEERS)
	$(TORCH_PYTHON) -B test/Torch/run_opinfo.py --jobs=$$(nproc) $(OPINFO_FLAGS)

# Follows docs/jax.md.
test-jax: build $(PEERS) build/iree/installed
	rm -rf build/jax && mkdir build/jax
	cd build/jax && PATH="$(CURDIR)/build/bin:$$PATH:$(CURDIR)/build/iree/bin" \
	  $(abspath $(BENCH_PYTHON)) $(CURDIR)/test/Docs/Inputs/replay.py $(CURDIR)/docs/jax.md

build/iree/installed: | $(PYTHON)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check 'iree-base-compiler~=3.14'
	touch $@

# Tensors of over 2^31 elements.
test-large: build $(PYTHON)
	$(WITH_TOOLS) PYTHONPATH=build/python:. $(PYTHON) -B test/Limits/Inputs/large_tensors.py $(LARGE_FLAGS)

# Other seeds: make fuzz FUZZ_FLAGS="--first=5000 --count=5000"
fuzz: build $(PYTHON)
	$(WITH_TOOLS) $(PYTHON) -B test/Autodiff/Inputs/random_derivatives.py build/fuzz --count=2000 \
	  --jobs=$$(nproc) $$(test -d build/test-gpu || echo --cpu-only) $(FUZZ_FLAGS)

bench: build $(PEERS)
	$(WITH_TOOLS) $(BENCH_PYTHON) -m benchmarks.cpu.time_cpu --peers eager compiled jax $(BENCH_FLAGS)

bench-derivatives: build $(PEERS)
	$(TORCH_PYTHON) -m benchmarks.cpu.time_derivatives $(BENCH_FLAGS)

bench-kernels: build $(PEERS)
	$(WITH_TOOLS) $(TORCH_PYTHON) -m benchmarks.cpu.time_kernels $(BENCH_FLAGS)

# Inductor compiles its kernels with g++.
bench-torch: build $(PEERS)
	$(INSTALL) g++
	$(TORCH_PYTHON) -m benchmarks.cpu.time_torch $(BENCH_FLAGS)

bench-research: build $(PEERS)
	$(INSTALL) g++
	$(TORCH_PYTHON) -m benchmarks.cpu.time_research $(BENCH_FLAGS)

bench-forces: build $(PEERS)
	$(EXAMPLE_PYTHON) -m benchmarks.cpu.time_forces $(BENCH_FLAGS)

bench-libraries: build build/libraries/installed
	PYTHONPATH="$(CURDIR)/build/python" build/libraries/bin/python -m benchmarks.cpu.time_libraries $(BENCH_FLAGS)

build/libraries/installed: scripts/requirements-libraries.txt | $(PEERS)
	$(BENCH_PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps 'mace-torch~=0.3.17'
	touch $@

bench-efficiency: build $(PYTHON)
	$(WITH_TOOLS) $(PYTHON) -m benchmarks.cpu.efficiency $(BENCH_FLAGS)

bench-calls: build $(PYTHON)
	PYTHONPATH=build/python $(PYTHON) -m benchmarks.cpu.call_overhead $(BENCH_FLAGS)

bench-long-runs: build $(PYTHON)
	$(WITH_TOOLS) PYTHONPATH=build/python $(PYTHON) -m benchmarks.cpu.long_runs $(BENCH_FLAGS)

bench-scaling: build $(PYTHON)
	$(WITH_TOOLS) $(PYTHON) -m benchmarks.cpu.scaling $(BENCH_FLAGS)

gpu-bundle: build $(PYTHON)
	$(WITH_TOOLS) $(PYTHON) -m benchmarks.gpu.bundle.build build/gpu-bundle $(BUNDLE_FLAGS)

# For a machine with another version of Python: make gpu-races BUNDLE_FLAGS=--python=python3.12
gpu-races: build $(PYTHON)
	$(PYTHON) -m benchmarks.gpu.races.build build/gpu-races $(BUNDLE_FLAGS)

gpu-counters: build $(PYTHON)
	$(WITH_TOOLS) $(PYTHON) -m benchmarks.gpu.counters --update docs/reference/gpu-counters.md

# A release build of its own. auditwheel adds libMLIR, libLLVM and what they need.
wheel: toolchain $(PYTHON)
	rm -f build-wheel/linked/*.whl build-wheel/repaired/*.whl dist/nn_mlir-*.whl
	$(PYTHON) -m pip wheel . --verbose --no-deps --no-build-isolation \
	  --config-settings=build-dir=build-wheel --wheel-dir=build-wheel/linked
	PATH="$(CURDIR)/.venv/bin:$$PATH" auditwheel repair build-wheel/linked/*.whl --wheel-dir=build-wheel/repaired
	$(PYTHON) scripts/add_licences.py build-wheel/repaired/*.whl dist

test-wheel: wheel
	scripts/test_installed.sh dist/nn_mlir-*.whl

# The last commit, as a new user of Debian 12 meets it. A failure leaves the root for a look.
CLEAN_ROOT ?= /var/tmp/nn-mlir-clean-root
WITH_ROOT = $(if $(filter 0,$(shell id -u)),,sudo) \
  env MIRROR="$(MIRROR)" SECURITY_MIRROR="$(SECURITY_MIRROR)" scripts/clean_root.sh

test-clean-root:
	$(INSTALL) debootstrap git
	$(WITH_ROOT) remove $(CLEAN_ROOT)
	$(WITH_ROOT) create $(CLEAN_ROOT)
	git archive --prefix=nn-mlir/ HEAD | $(WITH_ROOT) run $(CLEAN_ROOT) 'tar -x'
	$(WITH_ROOT) run $(CLEAN_ROOT) 'cd nn-mlir && scripts/follow_readme.sh'
	$(WITH_ROOT) remove $(CLEAN_ROOT)

build-sanitize: toolchain $(PYTHON)
	$(INSTALL) libclang-rt-22-dev
	test -f build-sanitize/build.ninja || cmake --preset sanitize
	cmake --build build-sanitize

sanitize: build-sanitize
	$(PYTHON) scripts/run_tests.py $$(ls -d build-sanitize/test*)

# One target for an hour: make fuzz-inputs FUZZ_FLAGS="--targets files --seconds=3600"
fuzz-inputs: build-sanitize
	PATH="$(CURDIR)/build-sanitize/bin:$$PATH" $(PYTHON) -B test/Fuzz/Inputs/fuzz.py \
	  build-sanitize/fuzz $(FUZZ_FLAGS)

# clang-tidy needs the generated headers.
lint: build linters build/tidy-scope.so
	clang-format-22 --dry-run --Werror $(CXX_SOURCES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	PYTHONPATH=python .venv/bin/lint-imports --no-cache --no-logo
	run-clang-tidy-22 -clang-tidy-binary clang-tidy-22 -quiet -hide-progress -p build \
	  -load $(CURDIR)/build/tidy-scope.so '^$(CURDIR)/(lib|python|test|tools)/'

build/tidy-scope.so: scripts/TidyScope.cpp | build linters
	$(INSTALL) libclang-22-dev
	clang++-22 $(PLUGIN_FLAGS) -shared -fPIC $< -o $@
	clang-tidy-22 -quiet -load $(CURDIR)/$@ $< -- $(PLUGIN_FLAGS)

format: linters
	clang-format-22 -i $(CXX_SOURCES)
	.venv/bin/ruff format

clean:
	rm -rf build build-sanitize build-wheel dist

toolchain:
	$(INSTALL) ccache clang-22 cmake g++-aarch64-linux-gnu libboost-context-dev libmlir-22-dev \
	  libzip-dev lld-22 llvm-22-dev llvm-22-tools mlir-22-tools ninja-build python3-dev python3-venv

linters: $(PYTHON)
	$(INSTALL) clang-format-22 clang-tidy-22

build/peers/installed: scripts/requirements-peers.txt scripts/install_peers.sh | $(PYTHON)
	scripts/install_peers.sh build/peers $(PYTHON)
	touch $@

# The interpreter is a symbolic link, so a separate file holds the date.
$(PYTHON): .venv/installed ;
.venv/installed: scripts/requirements.txt | toolchain
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
