libweft_a_SOURCES += \
	mad/attribute_fields.c mad/attribute_fields.h \
	mad/query_attributes.c mad/query_attributes.h \
	mad/capabilities.h \
	mad/codec.h \
	mad/congestion.c mad/congestion.h \
	mad/encoding.c mad/encoding.h \
	mad/io.h \
	mad/nvidia.h \
	mad/nvidia_devices.h \
	mad/query_request.c mad/query_request.h \
	mad/redact.c mad/redact.h \
	mad/request_queues.c mad/request_queues.h \
	mad/response_stats.c mad/response_stats.h \
	mad/sa_fabric.c mad/sa_fabric.h \
	mad/sa_records.c mad/sa_records.h \
	mad/sa_registrations.c mad/sa_registrations.h \
	mad/sm_attributes.h \
	mad/smp.c mad/smp.h \
	mad/smp_request.h \
	mad/window.c mad/window.h \
	mad/wire.h

libweft_a_SOURCES += \
	mad/infiniband/attributes.c mad/infiniband/attributes.h \
	mad/infiniband/codec.c mad/infiniband/codec.h \
	mad/infiniband/pma.c mad/infiniband/pma.h

libweft_a_SOURCES += \
	mad/umad/sysfs.c mad/umad/sysfs.h \
	mad/umad/umad_address.h \
	mad/umad/umad_client.c mad/umad/umad_client.h \
	mad/umad/umad_port.c mad/umad/umad_port.h \
	mad/umad/umad_reader.c mad/umad/umad_reader.h \
	mad/umad/umad_select.c mad/umad/umad_select.h

libtests_a_SOURCES += \
	tests/unit/mad/fake_umad.c tests/unit/mad/fake_umad.h

UNIT_TESTS += \
	tests/unit/mad/test_codec \
	tests/unit/mad/test_encoding \
	tests/unit/mad/test_umad_port \
	tests/unit/mad/test_umad_select \
	tests/unit/mad/test_window
