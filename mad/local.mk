libweft_a_SOURCES += \
	mad/capabilities.h \
	mad/encoding.c mad/encoding.h \
	mad/io.h \
	mad/wire.h
