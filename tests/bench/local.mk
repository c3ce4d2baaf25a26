# `make bench`; see doc/performance.md. Its tools are never sanitized, as they must cost little.
EXTRA_DIST += tests/bench/bench.py tests/bench/client.c tests/bench/contenders.py \
	tests/bench/results.py tests/bench/simulators.py tests/bench/steps.py tests/bench/tap.c \
	tests/bench/topology.py
CLEANFILES += tests/bench/client tests/bench/tap.so
BENCH_COMPILE = $(CC) -std=gnu17 -O2 -pthread -D_GNU_SOURCE $(WARNINGS) $(UMAD_CFLAGS)

tests/bench/client: tests/bench/client.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(BENCH_COMPILE) -o $@ $< $(UMAD_LIBS)

tests/bench/tap.so: tests/bench/tap.c
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(BENCH_COMPILE) -shared -fPIC -o $@ $< $(UMAD_LIBS) -ldl

.PHONY: bench
bench: all tests/bench/client tests/bench/tap.so
	@WEFT_BUILD_DIR='$(abs_top_builddir)' python3 -B $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)
