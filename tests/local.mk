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
	tests/soak/deadlines.c tests/soak/deadlines.h \
	tests/soak/rider.c tests/soak/rider.h \
	tests/soak/scene.c tests/soak/scene.h \
	tests/soak/storm.c tests/soak/storm.h \
	tests/soak/tenants.c tests/soak/tenants.h \
	tests/soak/world.c tests/soak/world.h
UNIT_TESTS += tests/soak/soak tests/soak/test_keys tests/soak/test_sickness tests/soak/test_sweep

# The same with two and three managers.
libtests_a_SOURCES += \
	tests/soak/council.c tests/soak/council.h \
	tests/soak/decisions.c tests/soak/decisions.h \
	tests/soak/drills.c tests/soak/drills.h \
	tests/soak/ledger.c tests/soak/ledger.h \
	tests/soak/rivalry.c tests/soak/rivalry.h \
	tests/soak/rotation.c tests/soak/rotation.h
UNIT_TESTS += tests/soak/test_managers
UNIT_TESTS += tests/soak/test_balance tests/soak/test_deadlines tests/soak/test_drain
UNIT_TESTS += tests/soak/test_mute_switch
libtests_a_SOURCES += tests/soak/write_audit.c tests/soak/write_audit.h

SEEDS = 5000
FIRST = 1
.PHONY: soak
soak: tests/soak/soak$(EXEEXT)
	tests/soak/soak $(SEEDS) $(FIRST)
include tests/fuzz/local.mk
include tests/bench/local.mk
include tests/kernel/local.mk
