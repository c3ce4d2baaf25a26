libweft_a_SOURCES += \
	util/alloc.c util/alloc.h \
	util/bitset.h \
	util/disjoint_sets.h \
	util/error.c util/error.h \
	util/guid_map.c util/guid_map.h \
	util/hex.h \
	util/hostlist.c util/hostlist.h \
	util/log.c util/log.h \
	util/manager_trust.h \
	util/name_pattern.c util/name_pattern.h \
	util/quantity.c util/quantity.h \
	util/rng.h \
	util/simd.c util/simd.h \
	util/text.c util/text.h \
	util/thread.c util/thread.h

UNIT_TESTS += \
	tests/unit/util/test_hostlist \
	tests/unit/util/test_name_pattern \
	tests/unit/util/test_simd
