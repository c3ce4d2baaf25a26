libweft_a_SOURCES += \
	sa/dispatch.c sa/dispatch.h \
	sa/internal.h \
	sa/match.c sa/match.h \
	sa/pkey_checks.c sa/pkey_checks.h \
	sa/ownership.c sa/ownership.h \
	sa/query.c sa/query.h \
	sa/sa.c sa/sa.h \
	sa/scheduler.c sa/scheduler.h \
	sa/state.c sa/state.h \
	sa/trust.c sa/trust.h

libweft_a_SOURCES += \
	sa/inform/inform_info.c sa/inform/inform_info.h \
	sa/inform/notices.c sa/inform/notices.h \
	sa/inform/reports.c sa/inform/reports.h

libweft_a_SOURCES += \
	sa/mcast/group_members.c sa/mcast/group_members.h \
	sa/mcast/ipoib.c sa/mcast/ipoib.h \
	sa/mcast/join.c sa/mcast/join.h \
	sa/mcast/join_failures.c sa/mcast/join_failures.h \
	sa/mcast/mcmember_record.c sa/mcast/mcmember_record.h \
	sa/mcast/new_group.c sa/mcast/new_group.h \
	sa/mcast/policy_groups.c sa/mcast/policy_groups.h \
	sa/mcast/refusals.c sa/mcast/refusals.h

libweft_a_SOURCES += \
	sa/records/capacity.c sa/records/capacity.h \
	sa/records/fabric_records.c sa/records/fabric_records.h \
	sa/records/guid_record.c sa/records/guid_record.h \
	sa/records/multipath_record.c sa/records/multipath_record.h \
	sa/records/path_record.c sa/records/path_record.h \
	sa/records/route_walk.c sa/records/route_walk.h \
	sa/records/scan.c sa/records/scan.h \
	sa/records/service_record.c sa/records/service_record.h

libweft_a_SOURCES += \
	sa/sync/hidden_groups.c sa/sync/hidden_groups.h \
	sa/sync/pages.c sa/sync/pages.h \
	sa/sync/restore.c sa/sync/restore.h \
	sa/sync/rows.c sa/sync/rows.h \
	sa/sync/image.h \
	sa/sync/image_rows.c sa/sync/image_rows.h \
	sa/sync/image_source.c sa/sync/image_source.h \
	sa/sync/standby_copy.c sa/sync/standby_copy.h

libtests_a_SOURCES += \
	tests/unit/sa/sa_rig.c tests/unit/sa/sa_rig.h \
	tests/unit/sa/sa_tenants.c tests/unit/sa/sa_tenants.h

UNIT_TESTS += \
	tests/unit/sa/test_sa \
	tests/unit/sa/test_sa_aliases \
	tests/unit/sa/test_sa_endpoints \
	tests/unit/sa/test_sa_multicast \
	tests/unit/sa/test_sa_path_policy \
	tests/unit/sa/test_sa_paths \
	tests/unit/sa/test_sa_records \
	tests/unit/sa/test_sa_reports \
	tests/unit/sa/test_sa_restore \
	tests/unit/sa/test_sa_routes \
	tests/unit/sa/test_sa_scheduler \
	tests/unit/sa/test_sa_services \
	tests/unit/sa/test_sa_tenant_groups \
	tests/unit/sa/test_standby_copy
