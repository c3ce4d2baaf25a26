
libweft_a_SOURCES += \
	routing/lid_layout.c routing/lid_layout.h \
	routing/lid_order.c routing/lid_order.h \
	routing/lid_space.c routing/lid_space.h \
	routing/lids.c routing/lids.h
UNIT_TESTS += tests/unit/test_lids
