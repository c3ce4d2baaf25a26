libtests_a_SOURCES += tests/unit/joins.h tests/unit/unit.h

# End to end: the built programs on ibsim, judged by infiniband-diags. To run one test:
#   WEFT_BUILD_DIR=build python3 tests/e2e/test_changes.py -k cable
E2E_TESTS = \
	tests/e2e/test_bring_up.py \
	tests/e2e/test_changes.py \
	tests/e2e/test_service.py \
	tests/e2e/test_weftctl.py
TESTS += $(E2E_TESTS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3 -B
AM_TESTS_ENVIRONMENT = WEFT_BUILD_DIR='$(abs_top_builddir)'; export WEFT_BUILD_DIR;
EXTRA_DIST += $(E2E_TESTS) tests/e2e/asan.supp tests/e2e/fabrics.py tests/e2e/judge.py \
	tests/e2e/rig.py

# The same on weftsim.
WEFTSIM_TESTS = tests/e2e/test_weftsim.py tests/e2e/test_weftsim_weftd.py
WEFTSIM_TESTS += tests/e2e/test_report.py
WEFTSIM_TESTS += tests/e2e/test_explain.py
WEFTSIM_TESTS += tests/e2e/test_tenants.py
WEFTSIM_TESTS += tests/e2e/test_history.py
WEFTSIM_TESTS += tests/e2e/test_metrics_export.py
WEFTSIM_TESTS += tests/e2e/test_standby.py
WEFTSIM_TESTS += tests/e2e/test_counters.py
WEFTSIM_TESTS += tests/e2e/test_steer.py
WEFTSIM_TESTS += tests/e2e/test_audit.py tests/e2e/test_query.py
EXTRA_DIST += tests/e2e/sa_call.py
WEFTSIM_TESTS += tests/e2e/test_failover.py
WEFTSIM_TESTS += tests/e2e/test_state.py tests/e2e/test_record.py
EXTRA_DIST += tests/e2e/state-0.1.0
WEFTSIM_TESTS += tests/e2e/test_migrate.py
WEFTSIM_TESTS += tests/e2e/test_instances.py tests/e2e/test_units.py
WEFTSIM_TESTS += tests/e2e/test_completion.py
WEFTSIM_TESTS += tests/e2e/test_manual.py
WEFTSIM_TESTS += tests/e2e/test_raw_port.py
TESTS += $(WEFTSIM_TESTS)
EXTRA_DIST += $(WEFTSIM_TESTS) tests/e2e/emulator.py tests/e2e/umad_calls.py
# The manager on the emulator, in one process and virtual time.
libtests_a_SOURCES += \
	tests/soak/checks/deadlines.c tests/soak/checks/deadlines.h \
	tests/soak/harness/sm_harness.c tests/soak/harness/sm_harness.h \
	tests/soak/harness/scenario.c tests/soak/harness/scenario.h \
	tests/soak/faults/random_faults.c tests/soak/faults/random_faults.h \
	tests/soak/faults/tenants.c tests/soak/faults/tenants.h \
	tests/soak/harness/world.c tests/soak/harness/world.h
UNIT_TESTS += tests/soak/soak tests/soak/test_keys tests/soak/test_sickness tests/soak/test_sweep

# The same with two and three managers.
libtests_a_SOURCES += \
	tests/soak/harness/multi_sm.c tests/soak/harness/multi_sm.h \
	tests/soak/faults/edit_run.c tests/soak/faults/edit_run.h \
	tests/soak/faults/master_faults.c tests/soak/faults/master_faults.h \
	tests/soak/checks/edit_audit.c tests/soak/checks/edit_audit.h \
	tests/soak/faults/multi_sm_run.c tests/soak/faults/multi_sm_run.h \
	tests/soak/faults/m_key_rotation.c tests/soak/faults/m_key_rotation.h
UNIT_TESTS += tests/soak/test_managers
UNIT_TESTS += tests/soak/test_balance tests/soak/test_deadlines tests/soak/test_drain
UNIT_TESTS += tests/soak/test_mute_switch
libtests_a_SOURCES += tests/soak/checks/write_audit.c tests/soak/checks/write_audit.h

SEEDS = 5000
FIRST = 1
.PHONY: soak
soak: tests/soak/soak$(EXEEXT)
	tests/soak/soak $(SEEDS) $(FIRST)
include tests/fuzz/local.mk
include tests/bench/local.mk
include tests/kernel/local.mk
