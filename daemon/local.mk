libweft_a_SOURCES += \
	daemon/autosave.c daemon/autosave.h \
	daemon/event_log.c daemon/event_log.h \
	daemon/flags.c daemon/flags.h \
	daemon/impact.c daemon/impact.h \
	daemon/instance.c daemon/instance.h \
	daemon/link_events.c daemon/link_events.h \
	daemon/log_sink.c daemon/log_sink.h \
	daemon/loop.c daemon/loop.h \
	daemon/sd_notify.c daemon/sd_notify.h \
	daemon/port_keeper.c daemon/port_keeper.h \
	daemon/reload.c daemon/reload.h \
	daemon/service.c daemon/service.h \
	daemon/settings_check.c daemon/settings_check.h \
	daemon/state_lookup.c daemon/state_lookup.h \
	daemon/store_problems.h \
	daemon/trace.c daemon/trace.h \
	daemon/unmanaged_ports.c daemon/unmanaged_ports.h \
	daemon/worker.c daemon/worker.h

libweft_a_SOURCES += \
	daemon/cabling/accepted_rates.c daemon/cabling/accepted_rates.h \
	daemon/cabling/acknowledged.c daemon/cabling/acknowledged.h \
	daemon/cabling/cabling_watch.c daemon/cabling/cabling_watch.h \
	daemon/cabling/erroring_links.c daemon/cabling/erroring_links.h \
	daemon/cabling/expected_cabling.c daemon/cabling/expected_cabling.h \
	daemon/cabling/faults.c daemon/cabling/faults.h \
	daemon/cabling/flapping_links.c daemon/cabling/flapping_links.h \
	daemon/cabling/loss_problems.c daemon/cabling/loss_problems.h \
	daemon/cabling/lost_standbys.c daemon/cabling/lost_standbys.h \
	daemon/cabling/shared_document.c daemon/cabling/shared_document.h

libweft_a_SOURCES += \
	daemon/commands/cmd_cabling.c \
	daemon/commands/cmd_capture.c \
	daemon/commands/cmd_counters.c \
	daemon/commands/cmd_drain.c daemon/commands/cmd_drain.h \
	daemon/commands/cmd_events.c \
	daemon/commands/cmd_fabric.c \
	daemon/commands/cmd_groups.c \
	daemon/commands/cmd_handover.c \
	daemon/commands/cmd_job.c \
	daemon/commands/cmd_job_show.c \
	daemon/commands/cmd_opensm.c \
	daemon/commands/cmd_partition.c \
	daemon/commands/cmd_partition_list.c \
	daemon/commands/cmd_path.c \
	daemon/commands/cmd_port.c \
	daemon/commands/cmd_record.c \
	daemon/commands/cmd_reload.c \
	daemon/commands/cmd_report.c \
	daemon/commands/cmd_status.c \
	daemon/commands/cmd_support.c \
	daemon/commands/cmd_sweep.c \
	daemon/commands/cmd_why.c \
	daemon/commands/node_findings.c daemon/commands/node_findings.h \
	daemon/commands/problem_jobs.c daemon/commands/problem_jobs.h \
	daemon/commands/problem_json.c daemon/commands/problem_json.h \
	daemon/commands/separated_hosts.c daemon/commands/separated_hosts.h \
	daemon/commands/handlers.c daemon/commands/handlers.h \
	daemon/commands/engine_trial.c daemon/commands/engine_trial.h \
	daemon/commands/opensm_files.c daemon/commands/opensm_files.h \
	daemon/commands/opensm_snapshot.c daemon/commands/opensm_snapshot.h \
	daemon/commands/reload_preview.c daemon/commands/reload_preview.h \
	daemon/commands/standby_call.c daemon/commands/standby_call.h \
	daemon/commands/topology_trial.c daemon/commands/topology_trial.h

libweft_a_SOURCES += \
	daemon/control/audit_trail.c daemon/control/audit_trail.h \
	daemon/control/call.c daemon/control/call.h \
	daemon/control/call_queue.c daemon/control/call_queue.h \
	daemon/control/control.c daemon/control/control.h \
	daemon/control/control_host.h \
	daemon/control/listener.c daemon/control/listener.h \
	daemon/control/reply.c daemon/control/reply.h \
	daemon/control/request_line.c daemon/control/request_line.h \
	daemon/control/side_job.c daemon/control/side_job.h

libweft_a_SOURCES += \
	daemon/http/metrics.c daemon/http/metrics.h \
	daemon/http/metrics_server.c daemon/http/metrics_server.h

libweft_a_SOURCES += \
	daemon/isolation/isolation.c daemon/isolation/isolation.h \
	daemon/isolation/isolation_limits.c daemon/isolation/isolation_limits.h \
	daemon/isolation/suspects.c daemon/isolation/suspects.h \
	daemon/isolation/uplinks.c daemon/isolation/uplinks.h

libweft_a_SOURCES += \
	daemon/manager/answer_gate.c daemon/manager/answer_gate.h \
	daemon/manager/counter_persist.c daemon/manager/counter_persist.h \
	daemon/manager/evidence.c daemon/manager/evidence.h \
	daemon/manager/host_places.c daemon/manager/host_places.h \
	daemon/manager/key_history.c daemon/manager/key_history.h \
	daemon/manager/manager.c daemon/manager/manager.h \
	daemon/manager/sa_persist.c daemon/manager/sa_persist.h \
	daemon/manager/takeover.c daemon/manager/takeover.h \
	daemon/manager/takeover_pkeys.c daemon/manager/takeover_pkeys.h

libweft_a_SOURCES += \
	daemon/partitions/adapter_swaps.c daemon/partitions/adapter_swaps.h \
	daemon/partitions/partition_mgr.c daemon/partitions/partition_mgr.h \
	daemon/partitions/policy_compare.c daemon/partitions/policy_compare.h \
	daemon/partitions/policy_edit.c daemon/partitions/policy_edit.h \
	daemon/partitions/policy_from_pkeys.c daemon/partitions/policy_from_pkeys.h \
	daemon/partitions/policy_warnings.c daemon/partitions/policy_warnings.h \
	daemon/partitions/port_grants.c daemon/partitions/port_grants.h

libweft_a_SOURCES += \
	daemon/protocol/arguments.c daemon/protocol/arguments.h \
	daemon/protocol/command_table.c daemon/protocol/command_table.h \
	daemon/protocol/command_words.c daemon/protocol/command_words.h \
	daemon/protocol/error_code.c daemon/protocol/error_code.h

libweft_a_SOURCES += \
	daemon/record/disabled_ports.c daemon/record/disabled_ports.h \
	daemon/record/drain_note.c daemon/record/drain_note.h \
	daemon/record/record_drains.c daemon/record/record_drains.h \
	daemon/record/record_duplicates.c daemon/record/record_duplicates.h \
	daemon/record/record_jobs.c daemon/record/record_jobs.h \
	daemon/record/record_keeper.c daemon/record/record_keeper.h \
	daemon/record/record_merge.c daemon/record/record_merge.h \
	daemon/record/record_policy.c daemon/record/record_policy.h \
	daemon/record/record_sync.c daemon/record/record_sync.h \
	daemon/record/record_upgrade.c daemon/record/record_upgrade.h

UNIT_TESTS += \
	tests/unit/daemon/test_answer_gate \
	tests/unit/daemon/test_commands \
	tests/unit/daemon/test_control \
	tests/unit/daemon/test_explain \
	tests/unit/daemon/test_impact \
	tests/unit/daemon/test_loop \
	tests/unit/daemon/test_port_keeper \
	tests/unit/daemon/test_record \
	tests/unit/daemon/test_service \
	tests/unit/daemon/test_state_lookup \
	tests/unit/daemon/test_worker \
	tests/unit/store/test_history

TESTS += tests/unit/daemon/test_error_codes.py
EXTRA_DIST += tests/unit/daemon/test_error_codes.py

CONTROL_RIG = tests/unit/daemon/control_rig.c tests/unit/daemon/control_rig.h
tests_unit_daemon_test_commands_SOURCES = tests/unit/daemon/test_commands.c $(CONTROL_RIG)
tests_unit_daemon_test_control_SOURCES = tests/unit/daemon/test_control.c $(CONTROL_RIG)

tests_unit_daemon_test_explain_SOURCES = tests/unit/daemon/test_explain.c $(CONTROL_RIG)

sbin_PROGRAMS += weftd
weftd_SOURCES = daemon/weftd.c daemon/sandbox.c daemon/sandbox.h
weftd_LDADD = $(WEFT_LIBS)
dist_man_MANS += man/weftd.8
