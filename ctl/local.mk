libweft_a_SOURCES += \
	ctl/capture.c ctl/capture.h \
	ctl/catalog.c ctl/catalog.h \
	ctl/cli.c ctl/cli.h \
	ctl/command.c ctl/command.h \
	ctl/connection.c ctl/connection.h \
	ctl/daemons.c ctl/daemons.h \
	ctl/errors.c ctl/errors.h \
	ctl/findings.c ctl/findings.h \
	ctl/formats.c ctl/formats.h \
	ctl/help.c ctl/help.h \
	ctl/output_file.c ctl/output_file.h \
	ctl/request.c ctl/request.h \
	ctl/table.c ctl/table.h

libweft_a_SOURCES += \
	ctl/audit/audit.c ctl/audit/audit.h \
	ctl/audit/audit_findings.c ctl/audit/audit_findings.h \
	ctl/audit/audit_session.c ctl/audit/audit_session.h

libweft_a_SOURCES += \
	ctl/commands/backup.c ctl/commands/backup.h \
	ctl/commands/diff.c ctl/commands/diff.h \
	ctl/commands/events.c ctl/commands/events.h \
	ctl/commands/health.c ctl/commands/health.h \
	ctl/commands/page.h \
	ctl/commands/job.c ctl/commands/job.h \
	ctl/commands/pcap.c ctl/commands/pcap.h \
	ctl/commands/plan.c ctl/commands/plan.h \
	ctl/commands/plan_jobs.c ctl/commands/plan_jobs.h \
	ctl/commands/plan_without.c ctl/commands/plan_without.h \
	ctl/commands/report.c ctl/commands/report.h \
	ctl/commands/status.c ctl/commands/status.h \
	ctl/commands/support.c ctl/commands/support.h \
	ctl/commands/trace.c ctl/commands/trace.h \
	ctl/commands/why.c ctl/commands/why.h

libweft_a_SOURCES += \
	ctl/export/export.c ctl/export/export.h \
	ctl/export/export_name_map.c ctl/export/export_name_map.h \
	ctl/export/export_opensm.c ctl/export/export_opensm.h \
	ctl/export/export_slurm.c ctl/export/export_slurm.h \
	ctl/export/host_list.c ctl/export/host_list.h

libweft_a_SOURCES += \
	ctl/import/import.c ctl/import/import.h \
	ctl/import/import_cache.c ctl/import/import_cache.h \
	ctl/import/import_draft.c ctl/import/import_draft.h \
	ctl/import/import_files.c ctl/import/import_files.h \
	ctl/import/import_policy.c ctl/import/import_policy.h \
	ctl/import/import_qos.c ctl/import/import_qos.h \
	ctl/import/import_rest.c ctl/import/import_rest.h \
	ctl/import/import_settings.c ctl/import/import_settings.h \
	ctl/import/import_topics.c ctl/import/import_topics.h

libweft_a_SOURCES += \
	ctl/query/query.c ctl/query/query.h \
	ctl/query/query_local.c ctl/query/query_local.h \
	ctl/query/query_words.c ctl/query/query_words.h

libweft_a_SOURCES += \
	ctl/show/show.c ctl/show/show.h \
	ctl/show/show_counters.c ctl/show/show_counters.h \
	ctl/show/show_jobs.c ctl/show/show_jobs.h \
	ctl/show/show_maintenance.c ctl/show/show_maintenance.h \
	ctl/show/show_partitions.c ctl/show/show_partitions.h \
	ctl/show/show_path.c ctl/show/show_path.h \
	ctl/show/show_quality.c ctl/show/show_quality.h \
	ctl/show/show_status.c ctl/show/show_status.h \
	ctl/show/show_why.c ctl/show/show_why.h

libtests_a_SOURCES += \
	tests/unit/ctl/import_rig.c tests/unit/ctl/import_rig.h

UNIT_TESTS += \
	tests/unit/ctl/test_import \
	tests/unit/ctl/test_import_cache \
	tests/unit/ctl/test_query \
	tests/unit/ctl/test_weftctl

bin_PROGRAMS += weftctl
weftctl_SOURCES = ctl/weftctl.c
weftctl_LDADD = $(WEFT_LIBS)
dist_man_MANS += man/weftctl.8

tests_unit_ctl_test_weftctl_SOURCES = tests/unit/ctl/test_weftctl.c $(CONTROL_RIG)

# The report, whose page is compiled in as the arrays of ctl/commands/page.h.
nodist_libweft_a_SOURCES = page_files.c
page = ctl/commands/page
page_scripts = $(page)/model.js $(page)/layout.js $(page)/picture.js $(page)/panels.js
page_sources = $(page)/page.html $(page)/page.css $(page_scripts)
EXTRA_DIST += $(page_sources)
CLEANFILES += page_files.c

page_files.c: $(page_sources)
	$(AM_V_GEN)embed() { echo "const char $$1[] ="; shift; \
		od -An -v -to1 "$$@" | sed 's/ /\\/g; s/.*/"&"/'; echo ';'; }; \
	(cd $(srcdir) && echo '#include "$(page).h"' && embed page_markup $(page)/page.html && \
		embed page_style $(page)/page.css && embed page_script $(page_scripts)) >$@.tmp && \
	mv $@.tmp $@
