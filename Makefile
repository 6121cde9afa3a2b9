BIN := .venv/bin
# Most tests wait for a scheduler or a job, so there are more workers than cores.
WORKERS ?= 5
# These use the CPU while the disruptive tests, which have the test bed to themselves, wait for it.
APART := (slow and not cluster)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test quick check setup chaos bench screenshots docs

test: check ## Everything: the checks, then the tests on real Slurm, HTCondor and sshd
	@trap 'tests/testbed/cluster down 2>/dev/null' EXIT; set -e; \
	$(BIN)/pytest -q -n $(WORKERS) --dist loadfile -m "not (disruptive or $(APART))"; \
	$(BIN)/pytest -q -n 2 --dist loadfile -m "$(APART)" & apart=$$!; \
	failed=; $(BIN)/pytest -q -m disruptive || [ $$? = 5 ] || failed=1; \
	wait $$apart && [ -z "$$failed" ]

quick: check ## The checks, and the tests that need no cluster and are not marked slow
	$(BIN)/pytest -q -n $(WORKERS) --dist loadfile -m "not (cluster or apptainer or slow)"

check: setup ## ruff, strict mypy, the import contracts and shellcheck
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.shell_check

setup:
	@scripts/setup

chaos: setup ## Thousands of real jobs, while runners, clients and connections are killed
	$(BIN)/python -m tests.chaos

bench: setup ## Speed and memory beside pueue, task-spooler, LazySlurm and turm
	$(BIN)/python -m benchmarks

screenshots: setup ## The pictures in screenshots/
	$(BIN)/python screenshots/make.py

docs: setup ## The reference tables in docs/
	$(BIN)/python -m tests.docs.generated
