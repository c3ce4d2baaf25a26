# One make for the whole tree. Each folder lists its own sources and tests in its local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(top_srcdir) \
	-DSYSCONFDIR='"$(sysconfdir)"' \
	$(UMAD_CFLAGS) $(IBMAD_CFLAGS) $(EVENT_CFLAGS) $(YAML_CFLAGS) $(SYSTEMD_CFLAGS) \
	$(SQLITE_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(CMOCKA_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter $(WERROR_CFLAGS)
AM_CFLAGS = -std=gnu17 -pthread $(OPENMP_CFLAGS) $(WARNINGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# Everything but the programs' main files. The linker takes only what a program uses.
noinst_LIBRARIES = libweft.a
libweft_a_SOURCES =
WEFT_LIBS = libweft.a $(IBMAD_LIBS) $(UMAD_LIBS) $(EVENT_LIBS) $(YAML_LIBS) $(SYSTEMD_LIBS) \
	$(SQLITE_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS) -lm

# Unit tests are one file each, and need no more than their name in UNIT_TESTS.
check_LIBRARIES = libtests.a
libtests_a_SOURCES =
LDADD = libtests.a $(WEFT_LIBS) $(CMOCKA_LIBS)
UNIT_TESTS =
check_PROGRAMS = $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)

bin_PROGRAMS =
sbin_PROGRAMS =
dist_man_MANS =
EXTRA_DIST = LICENSE doc
CLEANFILES =

dist_doc_DATA = CHANGELOG.md README.md
doc_DATA = $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/*.png $(srcdir)/doc/*.svg)

include util/local.mk
include mad/local.mk
include fabric/local.mk
include config/local.mk
include routing/local.mk
include sweep/local.mk
include sa/local.mk
include store/local.mk
include daemon/local.mk
include ctl/local.mk
include sim/local.mk
include contrib/local.mk
include tests/local.mk
include lint.mk
include package.mk
