libweft_a_SOURCES += sim/clock.c sim/clock.h

libweft_a_SOURCES += sim/sim.h sim/faults.h sim/stats.h sim/state.h sim/tables.c sim/tables.h \
	sim/forward.c sim/forward.h

# Linux's MAD layer.
libweft_a_SOURCES += \
	sim/kernel.c sim/kernel.h \
	sim/kernel_address.c sim/kernel_address.h \
	sim/kernel_agents.c sim/kernel_agents.h \
	sim/kernel_queue.c sim/kernel_queue.h \
	sim/kernel_rmpp.c sim/kernel_rmpp.h \
	sim/kernel_send.c sim/kernel_send.h \
	sim/kernel_state.h
