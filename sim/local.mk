libweft_a_SOURCES += sim/clock.c sim/clock.h

libweft_a_SOURCES += sim/sim.h sim/faults.h sim/stats.h sim/state.h sim/tables.c sim/tables.h \
	sim/forward.c sim/forward.h sim/sim.c sim/faults.c sim/stats.c sim/counters.h \
	sim/task.c sim/task.h sim/model.c sim/model.h sim/notices.c sim/notices.h \
	sim/links.c sim/links.h sim/request.c sim/request.h sim/m_key.c sim/m_key.h \
	sim/port_info.c sim/port_info.h sim/port_set.c sim/port_set.h sim/sma.c sim/sma.h \
	sim/sma_tables.c sim/sma_tables.h sim/pma.c sim/pma.h sim/io_unit.c sim/io_unit.h \
	sim/directed.c sim/directed.h sim/transit.c sim/transit.h sim/delivery.c sim/delivery.h
libtests_a_SOURCES += tests/unit/sim_wire.c tests/unit/sim_wire.h
UNIT_TESTS += tests/unit/test_sim_routes tests/unit/test_sim_ports tests/unit/test_sim_agents \
	tests/unit/test_sim_faults

# Linux's MAD layer.
libweft_a_SOURCES += \
	sim/kernel.c sim/kernel.h \
	sim/kernel_address.c sim/kernel_address.h \
	sim/kernel_agents.c sim/kernel_agents.h \
	sim/kernel_queue.c sim/kernel_queue.h \
	sim/kernel_rmpp.c sim/kernel_rmpp.h \
	sim/kernel_send.c sim/kernel_send.h \
	sim/kernel_state.h

# Hosts with IPoIB, and the audit of the tables.
libweft_a_SOURCES += \
	sim/audit.c sim/audit.h \
	sim/audit_credits.c sim/audit_credits.h \
	sim/audit_loops.c \
	sim/host_answers.c sim/host_answers.h \
	sim/host_client.c sim/host_client.h \
	sim/host_groups.c sim/host_groups.h \
	sim/host_paths.c sim/host_paths.h \
	sim/host_state.h \
	sim/hosts.c sim/hosts.h
libtests_a_SOURCES += tests/unit/kernel_rig.c tests/unit/kernel_rig.h
UNIT_TESTS += tests/unit/test_sim_kernel tests/unit/test_sim_rmpp
UNIT_TESTS += tests/unit/test_sim_hosts tests/unit/test_sim_audit
