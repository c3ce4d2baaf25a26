libweft_a_SOURCES += sim/clock.c sim/clock.h

libweft_a_SOURCES += sim/options.h sim/software.h
libweft_a_SOURCES += sim/sim.h sim/faults.h sim/stats.h sim/state.h sim/tables.c sim/tables.h \
	sim/forward.c sim/forward.h sim/sim.c sim/faults.c sim/stats.c sim/counters.h \
	sim/task.c sim/task.h sim/model.c sim/model.h sim/notices.c sim/notices.h \
	sim/links.c sim/links.h sim/request.c sim/request.h sim/m_key.c sim/m_key.h \
	sim/port_info.c sim/port_info.h sim/port_set.c sim/port_set.h sim/sma.c sim/sma.h \
	sim/sma_tables.c sim/sma_tables.h sim/pma.c sim/pma.h sim/io_unit.c sim/io_unit.h \
	sim/directed.c sim/directed.h sim/transit.c sim/transit.h sim/delivery.c sim/delivery.h \
	sim/outstanding.c sim/outstanding.h sim/sma_nvidia.c sim/sma_nvidia.h
libtests_a_SOURCES += tests/unit/sim_wire.c tests/unit/sim_wire.h
UNIT_TESTS += tests/unit/test_sim_routes tests/unit/test_sim_ports tests/unit/test_sim_agents \
	tests/unit/test_sim_faults

# Linux's MAD layer.
libweft_a_SOURCES += \
	sim/kernel.c sim/kernel.h \
	sim/kernel_address.c sim/kernel_address.h \
	sim/kernel_agents.c sim/kernel_agents.h \
	sim/kernel_client.h \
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
	sim/host_types.h \
	sim/hosts.c sim/hosts.h
libtests_a_SOURCES += tests/unit/kernel_rig.c tests/unit/kernel_rig.h
UNIT_TESTS += tests/unit/test_sim_kernel tests/unit/test_sim_rmpp
UNIT_TESTS += tests/unit/test_sim_hosts tests/unit/test_sim_audit

bin_PROGRAMS += weftsim
weftsim_SOURCES = sim/program/weftsim.c \
	sim/program/call.c sim/program/call.h \
	sim/program/changes.c sim/program/changes.h \
	sim/program/client.c sim/program/client.h \
	sim/program/commands.c sim/program/commands.h \
	sim/program/device.c sim/program/device.h \
	sim/program/exec.c sim/program/exec.h \
	sim/program/raw_frames.h \
	sim/program/raw_ports.c sim/program/raw_ports.h \
	sim/program/reports.c sim/program/reports.h \
	sim/program/request.c sim/program/request.h \
	sim/program/serve.c sim/program/serve.h \
	sim/program/server.c sim/program/server.h \
	sim/program/socket_file.c sim/program/socket_file.h \
	sim/program/sysfs.c sim/program/sysfs.h \
	sim/program/words.c sim/program/words.h \
	sim/program/world.h
weftsim_LDADD = $(WEFT_LIBS)
EXTRA_weftsim_DEPENDENCIES = libweftsim.so$(EXEEXT)
dist_man_MANS += man/weftsim.1

# What `weftsim exec` preloads. It is found from where weftsim is, so an installation can be moved.
# It goes into programs that have no sanitizers, and so has none itself.
preloadexecdir = $(bindir)/../lib/weft
preloadexec_PROGRAMS = libweftsim.so
libweftsim_so_SOURCES = sim/program/call.c \
	sim/preload/directories.c \
	sim/preload/host.c sim/preload/host.h \
	sim/preload/paths.c \
	sim/preload/sends.c sim/preload/sends.h \
	sim/preload/umad.c \
	sim/preload/wrap.h
libweftsim_so_CFLAGS = -std=gnu17 -pthread -fPIC -fvisibility=hidden $(WARNINGS)
libweftsim_so_LDFLAGS = -shared -Wl,-z,defs
libweftsim_so_LDADD =
