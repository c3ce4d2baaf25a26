libweft_a_SOURCES += \
	store/cabling_file.c store/cabling_file.h \
	store/counter_file.c store/counter_file.h \
	store/database.c store/database.h \
	store/directory.c store/directory.h \
	store/document.c store/document.h \
	store/event_subjects.c store/event_subjects.h \
	store/history.c store/history.h \
	store/history_event.h \
	store/history_file.c store/history_file.h \
	store/key_file.c store/key_file.h \
	store/lid_table.c store/lid_table.h \
	store/port_mark.c store/port_mark.h \
	store/record.c store/record.h \
	store/record_file.c store/record_file.h \
	store/row_table.c store/row_table.h \
	store/sql.h \
	store/stop_mark.c store/stop_mark.h \
	store/store.c store/store.h

UNIT_TESTS += \
	tests/unit/store/test_store
