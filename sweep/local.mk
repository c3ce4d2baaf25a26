libweft_a_SOURCES += \
	sweep/adaptive.c sweep/adaptive.h \
	sweep/attributes.c sweep/attributes.h \
	sweep/closing.c sweep/closing.h \
	sweep/context.h \
	sweep/discover.c sweep/discover.h \
	sweep/election.c sweep/election.h \
	sweep/held.c sweep/held.h \
	sweep/identify.c sweep/identify.h \
	sweep/lanes.c sweep/lanes.h \
	sweep/lft.c sweep/lft.h \
	sweep/links.c sweep/links.h \
	sweep/links_sideline.c sweep/links_sideline.h \
	sweep/lockout.c sweep/lockout.h \
	sweep/local.c sweep/local.h \
	sweep/mft.c sweep/mft.h \
	sweep/paths.c sweep/paths.h \
	sweep/planner.c sweep/planner.h \
	sweep/port_settings.c sweep/port_settings.h \
	sweep/ports.c sweep/ports.h \
	sweep/program.c sweep/program.h \
	sweep/reads.c sweep/reads.h \
	sweep/speeds.c sweep/speeds.h \
	sweep/strikes.c sweep/strikes.h \
	sweep/durations.h sweep/status.h \
	sweep/survey.c sweep/survey.h \
	sweep/sweep.c sweep/sweep.h \
	sweep/traps.c sweep/traps.h \
	sweep/vports.c sweep/vports.h \
	sweep/watch.c sweep/watch.h
UNIT_TESTS += tests/unit/test_election tests/soak/test_vendor

libweft_a_SOURCES += \
	sweep/arbitration.c sweep/arbitration.h \
	sweep/guids.c sweep/guids.h \
	sweep/key_layout.c sweep/key_layout.h \
	sweep/m_keys.c sweep/m_keys.h \
	sweep/pkeys.c sweep/pkeys.h \
	sweep/records.c sweep/records.h
UNIT_TESTS += tests/unit/test_key_layout

libweft_a_SOURCES += \
	sweep/flaps.c sweep/flaps.h \
	sweep/health.c sweep/health.h \
	sweep/heritage.c sweep/heritage.h \
	sweep/machine.h \
	sweep/peers.c sweep/peers.h \
	sweep/phases.c sweep/phases.h \
	sweep/role.c sweep/role.h \
	sweep/sm_state.c sweep/sm_state.h \
	sweep/verdict.c sweep/verdict.h

# The performance manager.
libweft_a_SOURCES += \
	sweep/link_errors.c sweep/link_errors.h \
	sweep/performance.c sweep/performance.h \
	sweep/pma.c sweep/pma.h \
	sweep/visit.c sweep/visit.h
UNIT_TESTS += tests/unit/test_performance
libweft_a_SOURCES += sweep/errand.c sweep/errand.h

# Rounds, and the work beside them.
libweft_a_SOURCES += \
	sweep/admission.c sweep/admission.h \
	sweep/full_sweep.c sweep/full_sweep.h \
	sweep/reroute.c sweep/reroute.h \
	sweep/rounds.c sweep/rounds.h \
	sweep/stragglers.c sweep/stragglers.h

UNIT_TESTS += tests/unit/test_sm_state
libtests_a_SOURCES += tests/soak/client.c tests/soak/client.h
UNIT_TESTS += tests/soak/test_repairs
UNIT_TESTS += tests/soak/test_refusals
UNIT_TESTS += tests/soak/test_answers
UNIT_TESTS += tests/soak/test_reload

# For `weftctl audit`.
libweft_a_SOURCES += sweep/readout.c sweep/readout.h
