# `make bench` times netc against PyTorch. BENCH='--no-compile mlp convnet' passes options to compare.py.

PYTHON ?= python3

.PHONY: bench
bench: all
	$(PYTHON) -B tests/bench/compare.py --netc $(BUILD)/netc $(BENCH)

.PHONY: lint-python
lint: lint-python
lint-python:
	@if command -v ruff >/dev/null; then ruff check -q --no-cache tests && ruff format -q --no-cache --diff tests; \
	else echo "ruff is not installed, so the Python files are not checked"; fi
