# `make lint` checks every source file, and `make format` formats the C. Both need GNU make.

EXTRA_DIST += .ci/run .clang-format .clang-tidy .flake8 quickstart tests/check_includes.py

# The files are found on disk, so that a file which no local.mk lists is checked too.
lint_folders = $(patsubst $(srcdir)/%/local.mk,%,$(wildcard $(srcdir)/*/local.mk))
lint_find = $(sort $(shell cd $(srcdir) && find $(lint_folders) -type f $(1)))
lint_c = $(call lint_find,-name '*.c')
lint_headers = $(call lint_find,-name '*.h')
lint_python = $(call lint_find,-name '*.py')
lint_typed_python = $(filter-out tests/%,$(lint_python)) \
	$(filter tests/bench/% tests/check_includes.py tests/summarize.py,$(lint_python))
lint_shell = .ci/run quickstart tests/private-apt.sh \
	$(call lint_find,-size -64k -exec awk '/^\043!.*[\/ ](ba)?sh/ { print FILENAME } { nextfile }' {} +)

.PHONY: format lint lint-format lint-includes lint-man lint-python lint-shell lint-tidy

lint: lint-format lint-includes lint-man lint-python lint-shell lint-tidy

format:
	$(AM_V_GEN)cd $(srcdir) && clang-format -i $(lint_c) $(lint_headers)

lint-format:
	$(AM_V_GEN)cd $(srcdir) && clang-format --dry-run --Werror $(lint_c) $(lint_headers)

lint-includes:
	$(AM_V_GEN)cd $(srcdir) && python3 -B tests/check_includes.py

# "-W style" is not used, as its warnings depend on which other manual pages are installed.
lint-man:
	$(AM_V_GEN)cd $(srcdir) && mandoc -T lint -W warning man/*.[1-8]

lint-python:
	$(AM_V_GEN)cd $(srcdir) && flake8 $(lint_python)
	$(if $(lint_typed_python),cd $(srcdir) && mypy --strict --cache-dir=/dev/null $(lint_typed_python))

lint-shell:
	$(AM_V_GEN)cd $(srcdir) && shellcheck $(lint_shell)

# clang-tidy is slow, so each file is a separate job, with a stamp that saves checking it again.
# tests/kernel/module needs a kernel's headers, so it is left out, and built with -Werror instead.
lint-tidy: $(patsubst %.c,tidy/%.ok,$(filter-out tests/kernel/module/%,$(lint_c)))

# How far the static analyzer explores each function. clang's default, 225000, takes 3.5 times as
# long. Before a release: make clean-lint lint ANALYZER_NODES=225000
ANALYZER_NODES = 40000

tidy/%.ok: %.c $(lint_headers) .clang-tidy config.h
	$(AM_V_GEN)clang-tidy --quiet $< -- -std=gnu17 -fno-caret-diagnostics -I. $(AM_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@$(MKDIR_P) $(@D) && touch $@

.PHONY: clean-lint
clean-local: clean-lint
clean-lint:
	rm -rf tidy
