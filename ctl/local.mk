libweft_a_SOURCES += \
	ctl/cli.c ctl/cli.h \
	ctl/request.c ctl/request.h \
	ctl/show.c ctl/show.h \
	ctl/table.c ctl/table.h

bin_PROGRAMS += weftctl
weftctl_SOURCES = ctl/weftctl.c
weftctl_LDADD = $(WEFT_LIBS)
