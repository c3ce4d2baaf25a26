# The tables as rows of the store.
libweft_a_SOURCES += sa/restore.c sa/restore.h sa/rows.c sa/rows.h
UNIT_TESTS += tests/unit/test_sa_restore

libweft_a_SOURCES += \
	sa/capacity.c sa/capacity.h \
	sa/dispatch.c sa/dispatch.h \
	sa/ipoib.c sa/ipoib.h \
	sa/join.c sa/join.h \
	sa/match.c sa/match.h \
	sa/mcmember.c sa/mcmember.h \
	sa/new_group.c sa/new_group.h \
	sa/partitions.c sa/partitions.h \
	sa/paths.c sa/paths.h \
	sa/query.c sa/query.h \
	sa/roster.c sa/roster.h \
	sa/route.c sa/route.h \
	sa/multipath.c sa/multipath.h \
	sa/records.c sa/records.h \
	sa/scan.c sa/scan.h \
	sa/scheduler.c sa/scheduler.h \
	sa/sa.c sa/sa.h sa/internal.h \
	sa/trust.c sa/trust.h

libtests_a_SOURCES += tests/unit/sa_rig.c tests/unit/sa_rig.h
UNIT_TESTS += tests/unit/test_sa tests/unit/test_sa_multicast tests/unit/test_sa_paths
UNIT_TESTS += tests/unit/test_sa_routes

UNIT_TESTS += tests/unit/test_sa_records tests/unit/test_sa_path_policy \
	tests/unit/test_sa_scheduler tests/soak/test_sa_load

# What hosts have told the SA.
libweft_a_SOURCES += \
	sa/alias_edits.c sa/alias_edits.h \
	sa/holdings.c sa/holdings.h \
	sa/notices.c sa/notices.h \
	sa/policy_groups.c sa/policy_groups.h \
	sa/refusals.c sa/refusals.h \
	sa/registry.c sa/registry.h \
	sa/reports.c sa/reports.h \
	sa/state.c sa/state.h \
	sa/subscriptions.c sa/subscriptions.h \
	sa/proxy.h sa/tenure.h
libtests_a_SOURCES += tests/unit/sa_tenants.c tests/unit/sa_tenants.h
UNIT_TESTS += tests/unit/test_sa_aliases tests/unit/test_sa_reports tests/unit/test_sa_services
UNIT_TESTS += tests/unit/test_sa_tenant_groups

# A standby's copy of the master's tables.
libweft_a_SOURCES += \
	sa/image.h \
	sa/image_rows.c sa/image_rows.h \
	sa/image_source.c sa/image_source.h \
	sa/hidden_groups.c sa/hidden_groups.h \
	sa/mirror.c sa/mirror.h \
	sa/pages.c sa/pages.h
UNIT_TESTS += tests/unit/test_mirror
