libweft_a_SOURCES += \
	fabric/affected_ports.c fabric/affected_ports.h \
	fabric/aliases.c fabric/aliases.h \
	fabric/attr_cache.h \
	fabric/counter_totals.c fabric/counter_totals.h \
	fabric/counters.h \
	fabric/drains.c fabric/drains.h \
	fabric/duplicates.c fabric/duplicates.h \
	fabric/fabric.c fabric/fabric.h \
	fabric/fabric_event.h \
	fabric/groups.c fabric/groups.h \
	fabric/guid2lid.c fabric/guid2lid.h \
	fabric/job_hosts.c fabric/job_hosts.h \
	fabric/jobs.c fabric/jobs.h \
	fabric/journal.c fabric/journal.h \
	fabric/lookup.c fabric/lookup.h \
	fabric/name_index.c fabric/name_index.h \
	fabric/names.c fabric/names.h \
	fabric/node_name_map.c fabric/node_name_map.h \
	fabric/pkey_tables.c fabric/pkey_tables.h \
	fabric/plan.c fabric/plan.h \
	fabric/problem_kinds.c fabric/problem_kinds.h \
	fabric/problem_summary.c fabric/problem_summary.h \
	fabric/problems.c fabric/problems.h \
	fabric/route_usage.c fabric/route_usage.h \
	fabric/view.c fabric/view.h

libweft_a_SOURCES += \
	fabric/cabling/cabling_diff.c fabric/cabling/cabling_diff.h \
	fabric/cabling/known_cabling.c fabric/cabling/known_cabling.h \
	fabric/cabling/lasting_kinds.h \
	fabric/cabling/losses.c fabric/cabling/losses.h

libweft_a_SOURCES += \
	fabric/topology/cabling.c fabric/topology/cabling.h \
	fabric/topology/device_caps.c fabric/topology/device_caps.h \
	fabric/topology/port_list.c fabric/topology/port_list.h \
	fabric/topology/shape.c fabric/topology/shape.h \
	fabric/topology/shape_families.c fabric/topology/shape_families.h \
	fabric/topology/topology.c fabric/topology/topology.h \
	fabric/topology/topology_draft.c fabric/topology/topology_draft.h \
	fabric/topology/topology_line.c fabric/topology/topology_line.h \
	fabric/topology/topology_scan.c fabric/topology/topology_scan.h \
	fabric/topology/topology_write.c

UNIT_TESTS += \
	tests/unit/fabric/test_cabling \
	tests/unit/fabric/test_groups \
	tests/unit/fabric/test_lookup \
	tests/unit/fabric/test_problems \
	tests/unit/fabric/test_shape \
	tests/unit/fabric/test_topology
