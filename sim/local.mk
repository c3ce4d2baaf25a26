libweft_a_SOURCES += sim/clock.c sim/clock.h
