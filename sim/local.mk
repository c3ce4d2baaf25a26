libweft_a_SOURCES += \
	sim/clock.c sim/clock.h \
	sim/delivery.c sim/delivery.h \
	sim/device_model.c sim/device_model.h \
	sim/directed_route.c sim/directed_route.h \
	sim/faults.c sim/faults.h \
	sim/forwarding.c sim/forwarding.h \
	sim/links.c sim/links.h \
	sim/options.h \
	sim/outstanding_smps.c sim/outstanding_smps.h \
	sim/packet_walk.c sim/packet_walk.h \
	sim/port_counters.h \
	sim/port_software.h \
	sim/sim.c sim/sim.h \
	sim/state.h \
	sim/stats.c sim/stats.h \
	sim/tables.c sim/tables.h \
	sim/timed_task.c sim/timed_task.h

libweft_a_SOURCES += \
	sim/agents/device_mgmt.c sim/agents/device_mgmt.h \
	sim/agents/m_key.c sim/agents/m_key.h \
	sim/agents/pma.c sim/agents/pma.h \
	sim/agents/port_info.c sim/agents/port_info.h \
	sim/agents/request.c sim/agents/request.h \
	sim/agents/sma.c sim/agents/sma.h \
	sim/agents/sma_nvidia.c sim/agents/sma_nvidia.h \
	sim/agents/sma_tables.c sim/agents/sma_tables.h \
	sim/agents/traps.c sim/agents/traps.h

libweft_a_SOURCES += \
	sim/audit/audit.c sim/audit/audit.h \
	sim/audit/credit_graph.c sim/audit/credit_graph.h \
	sim/audit/loops.c

libweft_a_SOURCES += \
	sim/hosts/hosts.c sim/hosts/hosts.h \
	sim/hosts/multicast.c sim/hosts/multicast.h \
	sim/hosts/path_queries.c sim/hosts/path_queries.h \
	sim/hosts/reply_checks.c sim/hosts/reply_checks.h \
	sim/hosts/sa_client.c sim/hosts/sa_client.h \
	sim/hosts/state.h \
	sim/hosts/types.h

libweft_a_SOURCES += \
	sim/kernel/address.c sim/kernel/address.h \
	sim/kernel/kernel.c sim/kernel/kernel.h \
	sim/kernel/mad_agents.c sim/kernel/mad_agents.h \
	sim/kernel/read_queue.c sim/kernel/read_queue.h \
	sim/kernel/rmpp.c sim/kernel/rmpp.h \
	sim/kernel/send.c sim/kernel/send.h \
	sim/kernel/state.h \
	sim/kernel/umad_file.h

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
	sim/program/client.c sim/program/client.h \
	sim/program/cmd_add.c sim/program/cmd_add.h \
	sim/program/cmd_exec.c sim/program/cmd_exec.h \
	sim/program/cmd_faults.c sim/program/cmd_faults.h \
	sim/program/cmd_reports.c sim/program/cmd_reports.h \
	sim/program/cmd_serve.c sim/program/cmd_serve.h \
	sim/program/commands.c sim/program/commands.h \
	sim/program/emulation.h \
	sim/program/parse.c sim/program/parse.h \
	sim/program/protocol.c sim/program/protocol.h \
	sim/program/raw_frames.h \
	sim/program/raw_ports.c sim/program/raw_ports.h \
	sim/program/request.c sim/program/request.h \
	sim/program/server.c sim/program/server.h \
	sim/program/socket_file.c sim/program/socket_file.h \
	sim/program/sysfs.c sim/program/sysfs.h \
	sim/program/umad_device.c sim/program/umad_device.h
weftsim_LDADD = $(WEFT_LIBS)
EXTRA_weftsim_DEPENDENCIES = libweftsim.so$(EXEEXT)
dist_man_MANS += man/weftsim.1

# What `weftsim exec` preloads. It is found from where weftsim is, so an installation can be moved.
# It goes into programs that have no sanitizers, and so has none itself.
preloadexecdir = $(bindir)/../lib/weft
preloadexec_PROGRAMS = libweftsim.so
libweftsim_so_SOURCES = sim/program/protocol.c \
	sim/preload/directories.c \
	sim/preload/files.c \
	sim/preload/host.c sim/preload/host.h \
	sim/preload/in_flight.c sim/preload/in_flight.h \
	sim/preload/umad.c \
	sim/preload/wrap.h
libweftsim_so_CFLAGS = -std=gnu17 -pthread -fPIC -fvisibility=hidden $(WARNINGS)
libweftsim_so_LDFLAGS = -shared -Wl,-z,defs
libweftsim_so_LDADD =
