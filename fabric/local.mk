libweft_a_SOURCES += fabric/news.h
libweft_a_SOURCES += \
	fabric/counters.h \
	fabric/fabric.c fabric/fabric.h \
	fabric/lid_book.c fabric/lid_book.h \
	fabric/names.c fabric/names.h \
	fabric/plan.c fabric/plan.h \
	fabric/view.c fabric/view.h

libweft_a_SOURCES += fabric/groups.c fabric/groups.h
UNIT_TESTS += tests/unit/test_groups

libweft_a_SOURCES += \
	fabric/blueprint.c fabric/blueprint.h \
	fabric/cabling.c fabric/cabling.h \
	fabric/shape.c fabric/shape.h
UNIT_TESTS += tests/unit/test_shape

libweft_a_SOURCES += \
	fabric/lookup.c fabric/lookup.h \
	fabric/topology.c fabric/topology.h \
	fabric/topology_draft.c fabric/topology_draft.h \
	fabric/topology_line.c fabric/topology_line.h \
	fabric/topology_write.c
UNIT_TESTS += tests/unit/test_lookup tests/unit/test_topology

libweft_a_SOURCES += \
	fabric/aliases.c fabric/aliases.h \
	fabric/keyring.c fabric/keyring.h \
	fabric/recall.h

libweft_a_SOURCES += fabric/journal.c fabric/journal.h

libweft_a_SOURCES += fabric/given_names.c fabric/given_names.h

libweft_a_SOURCES += fabric/counter_book.c fabric/counter_book.h
libweft_a_SOURCES += fabric/drains.c fabric/drains.h
libweft_a_SOURCES += fabric/duplicates.c fabric/duplicates.h
libweft_a_SOURCES += fabric/abilities.c fabric/abilities.h
