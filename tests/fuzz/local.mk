# Fuzzers. `make check` replays their seeds; `make fuzz` builds the tree again with clang, under
# fuzz-build/, and runs each in turn:
#   make fuzz FUZZ_SECONDS=600 FUZZERS=mad
libtests_a_SOURCES += \
	tests/fuzz/config.c \
	tests/fuzz/control.c \
	tests/fuzz/files.c \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/fuzz_testbed.c tests/fuzz/fuzz_testbed.h \
	tests/fuzz/mad.c \
	tests/fuzz/mad_script.c tests/fuzz/mad_script.h
UNIT_TESTS += tests/fuzz/test_seeds
EXTRA_DIST += tests/fuzz/dictionaries tests/fuzz/entry.c tests/fuzz/run tests/fuzz/seeds

FUZZERS = mad control config files
FUZZ_SECONDS = 30
FUZZ_CC = clang
# Unlike GCC, clang counts NULL + 0, the end of an empty array, as a pointer overflow. That check
# therefore only logs, and `run` fails on whatever else it says.
FUZZ_SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fsanitize-recover=pointer-overflow
FUZZ_CFLAGS = -std=gnu17 -pthread -O1 -g -fno-omit-frame-pointer -Wno-unknown-pragmas \
	$(FUZZ_SANITIZERS) $(FUZZ_COVERAGE)
FUZZ_COVERAGE = -fsanitize=fuzzer-no-link
# The emulator is scenery: new paths through it are no progress.
fuzz-build/obj/sim/%.o: FUZZ_COVERAGE =
FUZZ_FILES = $(libweft_a_SOURCES) $(filter tests/fuzz/% tests/soak/%,$(libtests_a_SOURCES))
FUZZ_OBJECTS = $(patsubst %.c,fuzz-build/obj/%.o,$(filter %.c,$(FUZZ_FILES)))

fuzz-build/obj/%.o: %.c config.h
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(FUZZ_CC) -I. $(AM_CPPFLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

fuzz-build/libweft.a: $(FUZZ_OBJECTS)
	$(AM_V_AR)rm -f $@ && $(AR) crs $@ $^

fuzz-build/fuzzer: fuzz-build/obj/tests/fuzz/entry.o fuzz-build/libweft.a
	$(AM_V_CCLD)$(FUZZ_CC) -pthread -fsanitize=fuzzer $(FUZZ_SANITIZERS) -o $@ $^ \
		$(filter-out libweft.a,$(WEFT_LIBS))

-include $(wildcard $(FUZZ_OBJECTS:.o=.d) fuzz-build/obj/tests/fuzz/entry.d)

.PHONY: fuzz clean-fuzz
fuzz: fuzz-build/fuzzer
	@$(srcdir)/tests/fuzz/run fuzz-build $(FUZZ_SECONDS) $(FUZZERS)

# The corpus and the findings stay.
clean-local: clean-fuzz
clean-fuzz:
	rm -rf fuzz-build/obj fuzz-build/libweft.a fuzz-build/fuzzer
