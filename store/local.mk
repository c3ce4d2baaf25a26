libweft_a_SOURCES += \
	store/database.c store/database.h \
	store/directory.c store/directory.h \
	store/document.c store/document.h \
	store/lid_table.c store/lid_table.h \
	store/store.c store/store.h

UNIT_TESTS += tests/unit/test_store
