libtests_a_SOURCES += tests/unit/unit.h
