libweft_a_SOURCES += \
	sweep/admin_set.c sweep/admin_set.h \
	sweep/attr_cache.c sweep/attr_cache.h \
	sweep/audit_reader.c sweep/audit_reader.h \
	sweep/context.h \
	sweep/dialect.h \
	sweep/full_sweep.c sweep/full_sweep.h \
	sweep/histogram.h \
	sweep/internal.h \
	sweep/lid_changes.c sweep/lid_changes.h \
	sweep/jobs.c sweep/jobs.h \
	sweep/m_keys.c sweep/m_keys.h \
	sweep/phases.c sweep/phases.h \
	sweep/planner.c sweep/planner.h \
	sweep/publish.c sweep/publish.h \
	sweep/reading.c sweep/reading.h \
	sweep/reroute.c sweep/reroute.h \
	sweep/role.c sweep/role.h \
	sweep/rounds.c sweep/rounds.h \
	sweep/standby_reader.c sweep/standby_reader.h \
	sweep/status.h \
	sweep/survey.c sweep/survey.h \
	sweep/sweep.c sweep/sweep.h

libweft_a_SOURCES += \
	sweep/discover/adaptive_routing.c sweep/discover/adaptive_routing.h \
	sweep/discover/admission.c sweep/discover/admission.h \
	sweep/discover/attributes.c sweep/discover/attributes.h \
	sweep/discover/discover.c sweep/discover/discover.h \
	sweep/discover/discover_finish.c sweep/discover/discover_finish.h \
	sweep/discover/dr_paths.c sweep/discover/dr_paths.h \
	sweep/discover/flaps.c sweep/discover/flaps.h \
	sweep/discover/identify.c sweep/discover/identify.h \
	sweep/discover/light_sweep.c sweep/discover/light_sweep.h \
	sweep/discover/link_health.c sweep/discover/link_health.h \
	sweep/discover/link_speeds.c sweep/discover/link_speeds.h \
	sweep/discover/links.c sweep/discover/links.h \
	sweep/discover/read_failures.c sweep/discover/read_failures.h \
	sweep/discover/read_progress.c sweep/discover/read_progress.h \
	sweep/discover/reads.c sweep/discover/reads.h \
	sweep/discover/sidelined_links.c sweep/discover/sidelined_links.h \
	sweep/discover/sm_port.c sweep/discover/sm_port.h \
	sweep/discover/traps.c sweep/discover/traps.h \
	sweep/discover/virtual_ports.c sweep/discover/virtual_ports.h

libweft_a_SOURCES += \
	sweep/election/election_rules.c sweep/election/election_rules.h \
	sweep/election/m_key_lockout.c sweep/election/m_key_lockout.h \
	sweep/election/remote_sm.c sweep/election/remote_sm.h \
	sweep/election/sm_state.c sweep/election/sm_state.h \
	sweep/election/sminfo.c sweep/election/sminfo.h

libweft_a_SOURCES += \
	sweep/perfmgr/link_errors.c sweep/perfmgr/link_errors.h \
	sweep/perfmgr/perfmgr.c sweep/perfmgr/perfmgr.h \
	sweep/perfmgr/pma_poll.c sweep/perfmgr/pma_poll.h

libweft_a_SOURCES += \
	sweep/program/guid_info.c sweep/program/guid_info.h \
	sweep/program/lft.c sweep/program/lft.h \
	sweep/program/lft_shadow.c sweep/program/lft_shadow.h \
	sweep/program/mft.c sweep/program/mft.h \
	sweep/program/mft_inherited.c sweep/program/mft_inherited.h \
	sweep/program/pkey_layout.c sweep/program/pkey_layout.h \
	sweep/program/pkeys.c sweep/program/pkeys.h \
	sweep/program/port_settings.c sweep/program/port_settings.h \
	sweep/program/ports.c sweep/program/ports.h \
	sweep/program/program.c sweep/program/program.h \
	sweep/program/sl2vl.c sweep/program/sl2vl.h \
	sweep/program/slow_agents.c sweep/program/slow_agents.h \
	sweep/program/vlarb.c sweep/program/vlarb.h

UNIT_TESTS += \
	tests/unit/sweep/test_election \
	tests/unit/sweep/test_perfmgr \
	tests/unit/sweep/test_pkey_layout \
	tests/unit/sweep/test_port_settings \
	tests/unit/sweep/test_sm_state
