
# The control socket.
libweft_a_SOURCES += \
	daemon/commands.c daemon/commands.h \
	daemon/control.c daemon/control.h daemon/control_host.h \
	daemon/listener.c daemon/listener.h \
	daemon/reply.c daemon/reply.h \
	daemon/report_fabric.c daemon/report_groups.c daemon/report_status.c daemon/reports.h
