libweft_a_SOURCES += mad/redact.c mad/redact.h
libweft_a_SOURCES += \
	mad/capabilities.h \
	mad/encoding.c mad/encoding.h \
	mad/io.h \
	mad/nvidia.h \
	mad/smp.c mad/smp.h \
	mad/response_stats.c mad/response_stats.h \
	mad/window.c mad/window.h \
	mad/wire.h

libweft_a_SOURCES += mad/sa_registrations.c mad/sa_registrations.h

# The port: all that touches libibumad.
libweft_a_SOURCES += \
	mad/sysfs.c mad/sysfs.h \
	mad/umad_address.h \
	mad/umad_port.c mad/umad_port.h \
	mad/umad_reader.c mad/umad_reader.h \
	mad/umad_select.c mad/umad_select.h

libweft_a_SOURCES += mad/sa_records.c mad/sa_records.h
libtests_a_SOURCES += tests/unit/fake_umad.c tests/unit/fake_umad.h
UNIT_TESTS += tests/unit/test_umad_port tests/unit/test_umad_select
UNIT_TESTS += tests/unit/test_encoding tests/unit/test_window

libweft_a_SOURCES += mad/sa_fabric.c mad/sa_fabric.h

libweft_a_SOURCES += \
	mad/attribute_fields.c mad/attribute_fields.h \
	mad/attributes.c mad/attributes.h \
	mad/question.c mad/question.h \
	mad/umad_client.c mad/umad_client.h
