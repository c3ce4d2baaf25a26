
# The control socket.
libweft_a_SOURCES += \
	daemon/call.c daemon/call.h daemon/commands.c daemon/commands.h \
	daemon/control.c daemon/control.h daemon/control_host.h \
	daemon/handover_call.c daemon/handover_call.h \
	daemon/inspection.c daemon/inspection.h \
	daemon/listener.c daemon/listener.h \
	daemon/reload_call.c daemon/reload_call.h \
	daemon/reply.c daemon/reply.h \
	daemon/side_job.c daemon/side_job.h \
	daemon/sweep_call.c daemon/sweep_call.h \
	daemon/report_fabric.c daemon/report_groups.c daemon/report_status.c daemon/reports.h

# The shell around the manager.
libweft_a_SOURCES += \
	daemon/events.c daemon/events.h \
	daemon/flags.c daemon/flags.h \
	daemon/instance.c daemon/instance.h \
	daemon/log_sink.c daemon/log_sink.h \
	daemon/notify.c daemon/notify.h \
	daemon/orphan_watch.c daemon/orphan_watch.h \
	daemon/port_keeper.c daemon/port_keeper.h \
	daemon/service.c daemon/service.h \
	daemon/headroom.c daemon/headroom.h \
	daemon/worker.c daemon/worker.h
UNIT_TESTS += tests/unit/test_events tests/unit/test_port_keeper tests/unit/test_worker
UNIT_TESTS += tests/unit/test_service

CONTROL_RIG = tests/unit/control_rig.c tests/unit/control_rig.h
UNIT_TESTS += tests/unit/test_commands tests/unit/test_control
tests_unit_test_commands_SOURCES = tests/unit/test_commands.c $(CONTROL_RIG)
tests_unit_test_control_SOURCES = tests/unit/test_control.c $(CONTROL_RIG)

# What hosts have told the SA, across restarts.
libweft_a_SOURCES += daemon/answer_gate.c daemon/answer_gate.h daemon/archive.c daemon/archive.h
UNIT_TESTS += tests/unit/test_answer_gate tests/soak/test_restart

# The history, and what a bug report needs.
libweft_a_SOURCES += daemon/chronicle.c daemon/chronicle.h
libweft_a_SOURCES += daemon/report_events.c daemon/report_events.h
libweft_a_SOURCES += daemon/diagnosis.c daemon/diagnosis.h daemon/trace.c daemon/trace.h
UNIT_TESTS += tests/unit/test_history

# The way back to OpenSM.
libweft_a_SOURCES += \
	daemon/opensm_files.c daemon/opensm_files.h \
	daemon/opensm_snapshot.c daemon/opensm_snapshot.h \
	daemon/report_opensm.c daemon/report_opensm.h

# Partitions and keys.
libweft_a_SOURCES += \
	daemon/holders.c daemon/holders.h \
	daemon/key_history.c daemon/key_history.h \
	daemon/partition_call.c daemon/partition_call.h \
	daemon/policy_compare.c daemon/policy_compare.h \
	daemon/policy_edit.c daemon/policy_edit.h \
	daemon/policy_json.c daemon/policy_json.h \
	daemon/policy_warnings.c daemon/policy_warnings.h \
	daemon/report_partitions.c daemon/report_preview.c \
	daemon/tenancy.c daemon/tenancy.h

# The commands that explain.
libweft_a_SOURCES += \
	daemon/advice.c daemon/advice.h \
	daemon/evidence.c daemon/evidence.h \
	daemon/path.c daemon/path.h \
	daemon/why.c daemon/why.h
UNIT_TESTS += tests/unit/test_explain
tests_unit_test_explain_SOURCES = tests/unit/test_explain.c $(CONTROL_RIG)

# Port counters.
libweft_a_SOURCES += \
	daemon/counter_keeper.c daemon/counter_keeper.h \
	daemon/report_counters.c daemon/report_counters.h

# Metrics, and the fabric as a capture.
libweft_a_SOURCES += \
	daemon/metrics.c daemon/metrics.h \
	daemon/metrics_server.c daemon/metrics_server.h \
	daemon/report_capture.c

# Drains, ports and LEDs.
libweft_a_SOURCES += \
	daemon/disabled_ports.c daemon/disabled_ports.h \
	daemon/drain_book.c daemon/drain_book.h \
	daemon/duplicate_book.c daemon/duplicate_book.h \
	daemon/drain_call.c daemon/drain_call.h \
	daemon/port_call.c daemon/port_call.h \
	daemon/reliance.c daemon/reliance.h
UNIT_TESTS += tests/unit/test_reliance

# The record of what the administrator has decided.
libweft_a_SOURCES += \
	daemon/record_call.c daemon/record_call.h \
	daemon/record_keeper.c daemon/record_keeper.h \
	daemon/record_merge.c daemon/record_merge.h \
	daemon/record_policy.c daemon/record_policy.h \
	daemon/record_sync.c daemon/record_sync.h \
	daemon/record_upgrade.c daemon/record_upgrade.h
UNIT_TESTS += tests/unit/test_record

# Taking over from another master.
libweft_a_SOURCES += \
	daemon/policy_heir.c daemon/policy_heir.h \
	daemon/succession.c daemon/succession.h

libweft_a_SOURCES += daemon/manager.c daemon/manager.h
libweft_a_SOURCES += daemon/autosave.c daemon/autosave.h daemon/store_problems.h
libweft_a_SOURCES += daemon/host_places.c daemon/host_places.h
sbin_PROGRAMS += weftd
weftd_SOURCES = daemon/weftd.c daemon/sandbox.c daemon/sandbox.h
weftd_LDADD = $(WEFT_LIBS)
dist_man_MANS += man/weftd.8

libweft_a_SOURCES += daemon/report_portrait.c daemon/report_portrait.h
