# `make check-threads`, in a build that is configured with --enable-sanitizers=thread.

EXTRA_DIST += tests/tsan/run
.PHONY: check-threads

if THREAD_SANITIZER
libweft_a_SOURCES += tests/tsan/openmp.c
TEST_WRAPPER = $(srcdir)/tests/tsan/run

# ThreadSanitizer is slow, and has nothing to find in a test with one thread.
THREADED_UNIT_TESTS = \
	tests/unit/ctl/test_weftctl \
	tests/unit/daemon/test_port_keeper \
	tests/unit/daemon/test_worker \
	tests/unit/mad/test_umad_port \
	tests/unit/routing/test_router \
	tests/unit/store/test_history \
	tests/unit/store/test_store
# None of these may use ibsim. ThreadSanitizer reports on the thread in ibsim's preload library,
# and deadlocks on that library's mutex when it opens a file for the report.
THREADED_E2E_TESTS = \
	tests/e2e/test_counters.py \
	tests/e2e/test_history.py \
	tests/e2e/test_standby.py \
	tests/e2e/test_state.py \
	tests/e2e/test_steer.py \
	tests/e2e/test_threads.py \
	tests/e2e/test_weftsim_weftd.py
THREADED_TESTS = $(THREADED_E2E_TESTS) $(THREADED_UNIT_TESTS)

check-threads:
	$(MAKE) $(AM_MAKEFLAGS) check check_DATA= check_PROGRAMS='$(THREADED_UNIT_TESTS)' \
		TESTS='$(THREADED_TESTS)'
endif
