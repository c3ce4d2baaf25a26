libweft_a_SOURCES += \
	mad/capabilities.h \
	mad/encoding.c mad/encoding.h \
	mad/io.h \
	mad/wire.h

# The port: all that touches libibumad.
libweft_a_SOURCES += \
	mad/umad_address.h \
	mad/umad_port.c mad/umad_port.h \
	mad/umad_reader.c mad/umad_reader.h \
	mad/umad_select.c mad/umad_select.h

libweft_a_SOURCES += mad/sa_records.c mad/sa_records.h
