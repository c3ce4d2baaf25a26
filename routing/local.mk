
libweft_a_SOURCES += \
	routing/lid_layout.c routing/lid_layout.h \
	routing/lid_order.c routing/lid_order.h \
	routing/lid_space.c routing/lid_space.h \
	routing/lids.c routing/lids.h
UNIT_TESTS += tests/unit/test_lids

libweft_a_SOURCES += \
	routing/awaited.c routing/awaited.h \
	routing/balance.c routing/balance.h \
	routing/cohorts.c routing/cohorts.h \
	routing/destinations.c routing/destinations.h \
	routing/detour.c routing/detour.h \
	routing/engine.h \
	routing/fattree.c routing/fattree.h \
	routing/graph.c routing/graph.h \
	routing/growth.c routing/growth.h \
	routing/history.c routing/history.h \
	routing/levels.c routing/levels.h \
	routing/loads.c routing/loads.h \
	routing/multicast.c routing/multicast.h \
	routing/order.c routing/order.h \
	routing/paths.c routing/paths.h \
	routing/router.c routing/router.h \
	routing/sheet.c routing/sheet.h \
	routing/spanning.c routing/spanning.h \
	routing/stale.c routing/stale.h \
	routing/tables.c routing/tables.h \
	routing/weightless.c routing/weightless.h \
	routing/verify.c routing/verify_foreign.c routing/verify_multicast.c routing/verify.h
libtests_a_SOURCES += tests/unit/routes.c tests/unit/routes.h
libtests_a_SOURCES += tests/unit/traffic.c tests/unit/traffic.h
UNIT_TESTS += tests/unit/test_balance
UNIT_TESTS += tests/unit/test_fattree tests/unit/test_reroute tests/unit/test_verify \
	tests/unit/test_multicast

# Dependencies between channels, and the order of writes.
libweft_a_SOURCES += \
	routing/channels.c routing/channels.h \
	routing/column.c routing/column.h \
	routing/layers.c routing/layers.h \
	routing/mixture.c routing/mixture.h \
	routing/stepping.c routing/stepping.h \
	routing/tally.c routing/tally.h \
	routing/transition.c routing/transition.h \
	routing/tree_routes.c routing/tree_routes.h \
	routing/vl_share.c routing/vl_share.h \
	routing/waves.c routing/waves.h
UNIT_TESTS += tests/unit/test_transition

# The engine for fabrics that are not trees.
libweft_a_SOURCES += \
	routing/general.c routing/general.h \
	routing/general_adopt.c routing/general_adopt.h \
	routing/general_axes.c routing/general_axes.h \
	routing/general_heap.h \
	routing/general_memory.c routing/general_memory.h \
	routing/general_net.c routing/general_net.h \
	routing/general_search.c routing/general_search.h \
	routing/general_solve.c routing/general_solve.h \
	routing/general_tables.c routing/general_tables.h \
	routing/general_tree.c routing/general_tree.h \
	routing/general_turns.c routing/general_turns.h
UNIT_TESTS += tests/unit/test_general

# The choice of an engine, and routes that the user supplies.
libweft_a_SOURCES += \
	routing/assessment.c routing/assessment.h \
	routing/choice.c routing/choice.h \
	routing/file_engine.c routing/file_engine.h \
	routing/fitted_tree.c routing/fitted_tree.h \
	routing/plugin.c routing/plugin.h \
	routing/quality.c routing/quality.h \
	routing/regular_file.h routing/supplier.h \
	routing/suppliers.c routing/suppliers.h \
	routing/table_file.c routing/table_file.h
pkginclude_HEADERS = routing/weft/engine.h
UNIT_TESTS += tests/unit/test_quality tests/unit/test_router
TESTS += tests/e2e/test_engines.py
EXTRA_DIST += tests/e2e/test_engines.py

# Keeping the tables that the switches hold, and routing around what is avoided.
libweft_a_SOURCES += \
	routing/adoption.c routing/adoption.h \
	routing/avoidance.c routing/avoidance.h \
	routing/held_history.c routing/held_history.h \
	routing/held_order.c routing/held_order.h \
	routing/held_plan.c routing/held_plan.h \
	routing/trial.c routing/trial.h \
	routing/twin.c routing/twin.h
UNIT_TESTS += tests/unit/test_adoption

libweft_a_SOURCES += routing/portrait.c routing/portrait.h
UNIT_TESTS += tests/unit/test_portrait

# Judges the tables of any manager.
libweft_a_SOURCES += routing/audit.c routing/audit.h
