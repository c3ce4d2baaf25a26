libweft_a_SOURCES += \
	sim/clock.c sim/clock.h \
	sim/counters.h \
	sim/delivery.c sim/delivery.h \
	sim/directed.c sim/directed.h \
	sim/faults.c sim/faults.h \
	sim/forward.c sim/forward.h \
	sim/links.c sim/links.h \
	sim/model.c sim/model.h \
	sim/options.h \
	sim/outstanding.c sim/outstanding.h \
	sim/sim.c sim/sim.h \
	sim/software.h \
	sim/state.h \
	sim/stats.c sim/stats.h \
	sim/tables.c sim/tables.h \
	sim/task.c sim/task.h \
	sim/transit.c sim/transit.h

libweft_a_SOURCES += \
	sim/agents/io_unit.c sim/agents/io_unit.h \
	sim/agents/m_key.c sim/agents/m_key.h \
	sim/agents/notices.c sim/agents/notices.h \
	sim/agents/pma.c sim/agents/pma.h \
	sim/agents/port_info.c sim/agents/port_info.h \
	sim/agents/port_set.c sim/agents/port_set.h \
	sim/agents/request.c sim/agents/request.h \
	sim/agents/sma.c sim/agents/sma.h \
	sim/agents/sma_nvidia.c sim/agents/sma_nvidia.h \
	sim/agents/sma_tables.c sim/agents/sma_tables.h

libweft_a_SOURCES += \
	sim/audit/audit.c sim/audit/audit.h \
	sim/audit/audit_credits.c sim/audit/audit_credits.h \
	sim/audit/audit_loops.c

libweft_a_SOURCES += \
	sim/hosts/answers.c sim/hosts/answers.h \
	sim/hosts/client.c sim/hosts/client.h \
	sim/hosts/groups.c sim/hosts/groups.h \
	sim/hosts/hosts.c sim/hosts/hosts.h \
	sim/hosts/paths.c sim/hosts/paths.h \
	sim/hosts/state.h \
	sim/hosts/types.h

libweft_a_SOURCES += \
	sim/kernel/address.c sim/kernel/address.h \
	sim/kernel/agents.c sim/kernel/agents.h \
	sim/kernel/client.h \
	sim/kernel/kernel.c sim/kernel/kernel.h \
	sim/kernel/queue.c sim/kernel/queue.h \
	sim/kernel/rmpp.c sim/kernel/rmpp.h \
	sim/kernel/send.c sim/kernel/send.h \
	sim/kernel/state.h

libtests_a_SOURCES += \
	tests/unit/sim/kernel_rig.c tests/unit/sim/kernel_rig.h \
	tests/unit/sim/sim_wire.c tests/unit/sim/sim_wire.h

UNIT_TESTS += \
	tests/unit/sim/test_sim_agents \
	tests/unit/sim/test_sim_audit \
	tests/unit/sim/test_sim_faults \
	tests/unit/sim/test_sim_hosts \
	tests/unit/sim/test_sim_kernel \
	tests/unit/sim/test_sim_ports \
	tests/unit/sim/test_sim_rmpp \
	tests/unit/sim/test_sim_routes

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
