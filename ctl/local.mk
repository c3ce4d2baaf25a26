libweft_a_SOURCES += \
	ctl/catalog.c ctl/catalog.h \
	ctl/cli.c ctl/cli.h \
	ctl/command.c ctl/command.h \
	ctl/connection.c ctl/connection.h \
	ctl/daemons.c ctl/daemons.h \
	ctl/query.c ctl/query.h \
	ctl/query_local.c ctl/query_local.h \
	ctl/query_words.c ctl/query_words.h \
	ctl/request.c ctl/request.h \
	ctl/show.c ctl/show.h \
	ctl/show_assessment.c ctl/show_assessment.h \
	ctl/show_status.c ctl/show_status.h \
	ctl/show_counters.c ctl/show_counters.h \
	ctl/show_partitions.c ctl/show_partitions.h \
	ctl/status.c ctl/status.h \
	ctl/table.c ctl/table.h \
	ctl/damage.c ctl/damage.h \
	ctl/formats.c ctl/formats.h \
	ctl/what_if.c ctl/what_if.h

# The history, and what a bug report needs.
libweft_a_SOURCES += ctl/show_events.c ctl/show_events.h
libweft_a_SOURCES += ctl/output_file.c ctl/output_file.h ctl/support.c ctl/support.h
libweft_a_SOURCES += ctl/pcap.c ctl/pcap.h ctl/record_trace.c ctl/record_trace.h

libweft_a_SOURCES += \
	ctl/explain.c ctl/explain.h \
	ctl/findings.c ctl/findings.h \
	ctl/health.c ctl/health.h

libweft_a_SOURCES += \
	ctl/audit.c ctl/audit.h \
	ctl/audit_findings.c ctl/audit_findings.h \
	ctl/audit_session.c ctl/audit_session.h

# diff and export.
libweft_a_SOURCES += \
	ctl/capture.c ctl/capture.h \
	ctl/diff.c ctl/diff.h \
	ctl/export.c ctl/export.h \
	ctl/export_opensm.c ctl/export_opensm.h \
	ctl/export_slurm.c ctl/export_slurm.h \
	ctl/host_list.c ctl/host_list.h
libweft_a_SOURCES += ctl/steer.c ctl/steer.h
libweft_a_SOURCES += ctl/backup.c ctl/backup.h

# import-opensm.
libweft_a_SOURCES += \
	ctl/import.c ctl/import.h \
	ctl/import_cache.c ctl/import_cache.h \
	ctl/import_draft.c ctl/import_draft.h \
	ctl/import_files.c ctl/import_files.h \
	ctl/import_policy.c ctl/import_policy.h \
	ctl/import_qos.c ctl/import_qos.h \
	ctl/import_rest.c ctl/import_rest.h \
	ctl/import_settings.c ctl/import_settings.h \
	ctl/import_topics.c ctl/import_topics.h
UNIT_TESTS += tests/unit/test_import tests/unit/test_import_cache
libtests_a_SOURCES += tests/unit/import_rig.c tests/unit/import_rig.h

bin_PROGRAMS += weftctl
weftctl_SOURCES = ctl/weftctl.c
weftctl_LDADD = $(WEFT_LIBS)
dist_man_MANS += man/weftctl.8

UNIT_TESTS += tests/unit/test_weftctl
tests_unit_test_weftctl_SOURCES = tests/unit/test_weftctl.c $(CONTROL_RIG)

# The report, whose page is compiled in as the arrays of ctl/page.h.
libweft_a_SOURCES += ctl/page.h ctl/report.c ctl/report.h
nodist_libweft_a_SOURCES = page_files.c
page_scripts = ctl/page/model.js ctl/page/layout.js ctl/page/picture.js ctl/page/panels.js
page_sources = ctl/page/page.html ctl/page/page.css $(page_scripts)
EXTRA_DIST += $(page_sources)
CLEANFILES += page_files.c

page_files.c: $(page_sources)
	$(AM_V_GEN)embed() { echo "const char $$1[] ="; shift; \
		od -An -v -to1 "$$@" | sed 's/ /\\/g; s/.*/"&"/'; echo ';'; }; \
	(cd $(srcdir) && echo '#include "ctl/page.h"' && embed page_markup ctl/page/page.html && \
		embed page_style ctl/page/page.css && embed page_script $(page_scripts)) >$@.tmp && \
	mv $@.tmp $@
UNIT_TESTS += tests/unit/test_query
