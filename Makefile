# Each target makes the environment that it needs.
PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
PYTEST = -m pytest -q -rsfE -n auto --maxprocesses 8 --dist worksteal
# The extra that matches the driver, if there is one.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\(1[23]\).*/[cuda\1]/p')

.PHONY: demo test test-all test-explore test-peers test-arm test-oldest test-newest lint docs kernel-report bench bench-avx2 footprint

demo: .venv-demo/installed
	.venv-demo/bin/gpudtw demo

test: .venv/installed
	.venv/bin/python $(PYTEST) -m "not exhaustive"

test-all: .venv/installed
	.venv/bin/python $(PYTEST)

test-explore: .venv/installed
	.venv/bin/python $(PYTEST) -m hypothesis --hypothesis-profile=explore

# The shared fixtures need Hypothesis, which this environment lacks.
test-peers: .venv-bench/installed
	GPUDTW_REQUIRE_PEERS=1 .venv-bench/bin/python -m pytest -q --noconftest tests/project/test_migrating.py tests/clustering/test_recipes.py

# The script says what it needs.
test-arm:
	tests/emulate_arm.sh -m bench.vector_report
	tests/emulate_arm.sh -m pytest -q -p no:cacheprovider tests/distances/test_contract.py -k "not cuda"

# Give the oldest or the newest Python as PYTHON. WITH=torch adds PyTorch, which takes gigabytes.
test-oldest test-newest: test-%:
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python tests/environments.py $* $(WITH)
	.venv-$*/bin/python $(PYTEST)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/sphinx-build --quiet --fail-on-warning --fresh-env docs build/manual

kernel-report: .venv/installed
	.venv/bin/python -m bench.kernel_report

bench: .venv-bench/installed
	.venv-bench/bin/python -m pytest bench -q --disable-warnings --benchmark-columns=min,rounds $(ARGS)

# The peers that use Numba are compiled for AVX2 too.
bench-avx2: export NUMBA_CPU_NAME = haswell
bench-avx2: export NUMBA_CPU_FEATURES = +avx,+avx2,+fma,+bmi,+bmi2
bench-avx2: bench

footprint: .venv/installed
	.venv/bin/python -m bench.footprint

.venv/installed: EXTRAS = [dev]
.venv-bench/installed: EXTRAS = [bench]
.venv-demo/installed: EXTRAS = $(CUDA)
%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python $(PIP) -e ".$(EXTRAS)"
	touch $@
