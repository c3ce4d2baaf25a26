# One to three managers on the emulator, in one process and virtual time.
libtests_a_SOURCES += \
	tests/soak/checks/deadlines.c tests/soak/checks/deadlines.h \
	tests/soak/checks/edit_audit.c tests/soak/checks/edit_audit.h \
	tests/soak/checks/lasting_problems.c tests/soak/checks/lasting_problems.h \
	tests/soak/checks/write_audit.c tests/soak/checks/write_audit.h \
	tests/soak/faults/admin_edits.c tests/soak/faults/admin_edits.h \
	tests/soak/faults/m_key_rotation.c tests/soak/faults/m_key_rotation.h \
	tests/soak/faults/master_faults.c tests/soak/faults/master_faults.h \
	tests/soak/faults/multi_sm_run.c tests/soak/faults/multi_sm_run.h \
	tests/soak/faults/random_faults.c tests/soak/faults/random_faults.h \
	tests/soak/faults/tenants.c tests/soak/faults/tenants.h \
	tests/soak/harness/control_client.c tests/soak/harness/control_client.h \
	tests/soak/harness/multi_sm.c tests/soak/harness/multi_sm.h \
	tests/soak/harness/scenario.c tests/soak/harness/scenario.h \
	tests/soak/harness/sm_harness.c tests/soak/harness/sm_harness.h \
	tests/soak/harness/testbed.c tests/soak/harness/testbed.h

UNIT_TESTS += \
	tests/soak/soak \
	tests/soak/test_balance \
	tests/soak/test_deadlines \
	tests/soak/test_drain \
	tests/soak/test_false_alarms \
	tests/soak/test_faulty_hardware \
	tests/soak/test_jobs \
	tests/soak/test_lasting_problems \
	tests/soak/test_isolation \
	tests/soak/test_multi_sm \
	tests/soak/test_mute_switch \
	tests/soak/test_pkey_mkey_qos \
	tests/soak/test_refused_attributes \
	tests/soak/test_reload \
	tests/soak/test_repairs \
	tests/soak/test_restart \
	tests/soak/test_sa_load \
	tests/soak/test_standby_commands \
	tests/soak/test_status_verify \
	tests/soak/test_sweep \
	tests/soak/test_vendor_attributes

SEEDS = 5000
FIRST = 1
.PHONY: soak
soak: tests/soak/soak$(EXEEXT)
	tests/soak/soak $(SEEDS) $(FIRST)
