libweft_a_SOURCES += \
	routing/auto_select.c routing/auto_select.h \
	routing/avoidance.c routing/avoidance.h \
	routing/destinations.c routing/destinations.h \
	routing/engine.h \
	routing/engine_run.c routing/engine_run.h \
	routing/graph.c routing/graph.h \
	routing/lft_transpose.c routing/lft_transpose.h \
	routing/missing_routes.c routing/missing_routes.h \
	routing/multicast.c routing/multicast.h \
	routing/rank.c routing/rank.h \
	routing/router.c routing/router.h \
	routing/spanning_tree_search.c routing/spanning_tree_search.h \
	routing/switch_levels.c routing/switch_levels.h \
	routing/table_diff.c routing/table_diff.h \
	routing/vl_share.c routing/vl_share.h

libweft_a_SOURCES += \
	routing/adopt/adoption.c routing/adopt/adoption.h

libweft_a_SOURCES += \
	routing/external/external_engine.c routing/external/external_engine.h \
	routing/external/file_engine.c routing/external/file_engine.h \
	routing/external/loader.c routing/external/loader.h \
	routing/external/plugin.c routing/external/plugin.h \
	routing/external/regular_file.h \
	routing/external/table_file.c routing/external/table_file.h

libweft_a_SOURCES += \
	routing/fattree/balance.c routing/fattree/balance.h \
	routing/fattree/detour.c routing/fattree/detour.h \
	routing/fattree/extra_lids.c routing/fattree/extra_lids.h \
	routing/fattree/fattree.c routing/fattree/fattree.h \
	routing/fattree/growth_review.c routing/fattree/growth_review.h \
	routing/fattree/likely_links.c routing/fattree/likely_links.h \
	routing/fattree/link_loads.c routing/fattree/link_loads.h \
	routing/fattree/rank_from_tables.c routing/fattree/rank_from_tables.h \
	routing/fattree/spanning_trees.c routing/fattree/spanning_trees.h \
	routing/fattree/stale_routes.c routing/fattree/stale_routes.h \
	routing/fattree/state.c routing/fattree/state.h \
	routing/fattree/state_from_tables.c routing/fattree/state_from_tables.h \
	routing/fattree/switch_classes.c routing/fattree/switch_classes.h \
	routing/fattree/tables.c routing/fattree/tables.h \
	routing/fattree/updn_paths.c routing/fattree/updn_paths.h

libweft_a_SOURCES += \
	routing/general/general.c routing/general/general.h \
	routing/general/grid_axes.c routing/general/grid_axes.h \
	routing/general/heap.h \
	routing/general/path_search.c routing/general/path_search.h \
	routing/general/solve.c routing/general/solve.h \
	routing/general/spanning_tree.c routing/general/spanning_tree.h \
	routing/general/stable_graph.c routing/general/stable_graph.h \
	routing/general/state.c routing/general/state.h \
	routing/general/state_from_tables.c routing/general/state_from_tables.h \
	routing/general/tables.c routing/general/tables.h \
	routing/general/turns.c routing/general/turns.h

libweft_a_SOURCES += \
	routing/jobs/column.c routing/jobs/column.h \
	routing/jobs/footprint.h \
	routing/jobs/idle_hosts.c routing/jobs/idle_hosts.h \
	routing/jobs/job_json.c routing/jobs/job_json.h \
	routing/jobs/job_quality.c routing/jobs/job_quality.h \
	routing/jobs/job_routes.c routing/jobs/job_routes.h \
	routing/jobs/placer.c routing/jobs/placer.h \
	routing/jobs/senders.c routing/jobs/senders.h \
	routing/jobs/traffic.c routing/jobs/traffic.h

libweft_a_SOURCES += \
	routing/lids/absent_hosts.c routing/lids/absent_hosts.h \
	routing/lids/lid_assignment.c routing/lids/lid_assignment.h \
	routing/lids/lid_layout.c routing/lids/lid_layout.h \
	routing/lids/lid_order.c routing/lids/lid_order.h \
	routing/lids/lid_space.c routing/lids/lid_space.h

libweft_a_SOURCES += \
	routing/quality/quality.c routing/quality/quality.h \
	routing/quality/quality_json.c routing/quality/quality_json.h \
	routing/quality/topology_json.c routing/quality/topology_json.h

libweft_a_SOURCES += \
	routing/update/entry_order.c routing/update/entry_order.h \
	routing/update/lossless.c routing/update/lossless.h \
	routing/update/mixed_tables.c routing/update/mixed_tables.h \
	routing/update/transition.c routing/update/transition.h \
	routing/update/tree_routes.c routing/update/tree_routes.h \
	routing/update/waves.c routing/update/waves.h

libweft_a_SOURCES += \
	routing/verify/audit.c routing/verify/audit.h \
	routing/verify/credit_loops.c routing/verify/credit_loops.h \
	routing/verify/turn_counts.c routing/verify/turn_counts.h \
	routing/verify/verify.c routing/verify/verify.h \
	routing/verify/verify_foreign.c \
	routing/verify/verify_multicast.c \
	routing/verify/vl_layers.c routing/verify/vl_layers.h

libtests_a_SOURCES += \
	tests/unit/routing/routes.c tests/unit/routing/routes.h \
	tests/unit/routing/traffic.c tests/unit/routing/traffic.h

UNIT_TESTS += \
	tests/unit/routing/test_adoption \
	tests/unit/routing/test_balance \
	tests/unit/routing/test_endpoints \
	tests/unit/routing/test_fattree \
	tests/unit/routing/test_general \
	tests/unit/routing/test_job_routes \
	tests/unit/routing/test_lids \
	tests/unit/routing/test_multicast \
	tests/unit/routing/test_quality \
	tests/unit/routing/test_reroute \
	tests/unit/routing/test_router \
	tests/unit/routing/test_topology_json \
	tests/unit/routing/test_transition \
	tests/unit/routing/test_verify

pkginclude_HEADERS = routing/weft/engine.h
