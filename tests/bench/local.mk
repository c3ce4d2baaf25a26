# `make bench`; see doc/performance.md.
TESTS += tests/bench/test_bench.py
EXTRA_DIST += tests/bench/bench.py tests/bench/client.c tests/bench/managers.py \
	tests/bench/echo.c tests/bench/figures.py tests/bench/plot.py tests/bench/results.py \
	tests/bench/simulators.py tests/bench/steps.py tests/bench/tap.c \
	tests/bench/jobs.py tests/bench/test_bench.py tests/bench/topology.py

check_PROGRAMS += tests/bench/sa_rate
tests_bench_sa_rate_LDADD = $(WEFT_LIBS)

# These helpers run beside OpenSM or are preloaded into it, so they are built without sanitizers.
BENCH_TOOLS = tests/bench/client tests/bench/echo tests/bench/tap.so
BENCH_COMPILE = $(CC) -std=gnu17 -O2 -pthread -D_GNU_SOURCE $(WARNINGS) $(UMAD_CFLAGS)
check_DATA = $(BENCH_TOOLS)
CLEANFILES += $(BENCH_TOOLS)

tests/bench/client: tests/bench/client.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(BENCH_COMPILE) -o $@ $< $(UMAD_LIBS)

tests/bench/echo: tests/bench/echo.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(BENCH_COMPILE) -o $@ $< $(UMAD_LIBS)

tests/bench/tap.so: tests/bench/tap.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(BENCH_COMPILE) -shared -fPIC -o $@ $< $(UMAD_LIBS) -ldl

.PHONY: bench
bench: all $(BENCH_TOOLS) tests/bench/sa_rate$(EXEEXT)
	@WEFT_BUILD_DIR='$(abs_top_builddir)' WEFT_TOOLS_DIR='$(WEFT_TOOLS_DIR)' \
		python3 -B $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)
