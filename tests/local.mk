libtests_a_SOURCES += tests/unit/joins.h tests/unit/unit.h

# End to end: the built programs on ibsim or weftsim. To run one test:
#   WEFT_BUILD_DIR=build python3 tests/e2e/test_changes.py -k cable
E2E_TESTS = \
	tests/e2e/test_audit.py \
	tests/e2e/test_bring_up.py \
	tests/e2e/test_cabling.py \
	tests/e2e/test_changes.py \
	tests/e2e/test_completion.py \
	tests/e2e/test_counters.py \
	tests/e2e/test_engines.py \
	tests/e2e/test_explain.py \
	tests/e2e/test_failover.py \
	tests/e2e/test_history.py \
	tests/e2e/test_instances.py \
	tests/e2e/test_jobs.py \
	tests/e2e/test_manual.py \
	tests/e2e/test_metrics_export.py \
	tests/e2e/test_migrate.py \
	tests/e2e/test_query.py \
	tests/e2e/test_raw_port.py \
	tests/e2e/test_recipes.py \
	tests/e2e/test_record.py \
	tests/e2e/test_report.py \
	tests/e2e/test_service.py \
	tests/e2e/test_settings_check.py \
	tests/e2e/test_slurm.py \
	tests/e2e/test_standby.py \
	tests/e2e/test_state.py \
	tests/e2e/test_steer.py \
	tests/e2e/test_tenants.py \
	tests/e2e/test_threads.py \
	tests/e2e/test_units.py \
	tests/e2e/test_weftctl.py \
	tests/e2e/test_weftsim.py \
	tests/e2e/test_weftsim_weftd.py
TESTS += $(E2E_TESTS)
TEST_EXTENSIONS = .py
LOG_COMPILER = $(TEST_WRAPPER)
PY_LOG_COMPILER = $(TEST_WRAPPER) python3 -B
AM_TESTS_ENVIRONMENT = export WEFT_BUILD_DIR='$(abs_top_builddir)' \
	WEFT_TOOLS_DIR='$(WEFT_TOOLS_DIR)';
EXTRA_DIST += $(E2E_TESTS) tests/e2e/asan.supp tests/e2e/emulator.py tests/e2e/fabrics.py \
	tests/e2e/diags.py tests/e2e/rig.py tests/e2e/sa_call.py tests/e2e/state-0.1.0 \
	tests/e2e/umad_calls.py

TESTS += tests/test_summarize.py
EXTRA_DIST += tests/summarize.py tests/test_summarize.py

# `make tools` unpacks OpenSM, ibdmchk, promtool and Slurm here, for the tests and for `make bench`.
WEFT_TOOLS_DIR ?= $(abs_top_builddir)/tools
EXTRA_DIST += tests/fetch-tools.sh tests/private-apt.sh
.PHONY: tools
tools:
	$(srcdir)/tests/fetch-tools.sh '$(WEFT_TOOLS_DIR)'

include tests/soak/local.mk
include tests/fuzz/local.mk
include tests/bench/local.mk
include tests/kernel/local.mk
include tests/tsan/local.mk
