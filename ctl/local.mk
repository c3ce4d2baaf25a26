libweft_a_SOURCES += \
	ctl/catalog.c ctl/catalog.h \
	ctl/cli.c ctl/cli.h \
	ctl/command.c ctl/command.h \
	ctl/request.c ctl/request.h \
	ctl/show.c ctl/show.h \
	ctl/show_partitions.c ctl/show_partitions.h \
	ctl/table.c ctl/table.h \
	ctl/what_if.c ctl/what_if.h

# The history, and what a bug report needs.
libweft_a_SOURCES += ctl/show_events.c ctl/show_events.h

libweft_a_SOURCES += \
	ctl/explain.c ctl/explain.h \
	ctl/findings.c ctl/findings.h \
	ctl/health.c ctl/health.h

bin_PROGRAMS += weftctl
weftctl_SOURCES = ctl/weftctl.c
weftctl_LDADD = $(WEFT_LIBS)
dist_man_MANS += man/weftctl.8

UNIT_TESTS += tests/unit/test_weftctl
tests_unit_test_weftctl_SOURCES = tests/unit/test_weftctl.c $(CONTROL_RIG)
