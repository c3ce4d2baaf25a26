libweft_a_SOURCES += sim/clock.c sim/clock.h

libweft_a_SOURCES += sim/sim.h sim/faults.h sim/stats.h sim/state.h sim/tables.c sim/tables.h \
	sim/forward.c sim/forward.h
