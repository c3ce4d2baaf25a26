libweft_a_SOURCES += \
	config/address.c config/address.h \
	config/config.c config/config.h config/settings.h \
	config/engine_alias.c config/engine_alias.h \
	config/fields.c config/fields.h \
	config/group_flags.c config/group_flags.h \
	config/instance_name.c config/instance_name.h \
	config/indent.c config/indent.h \
	config/name_map.c config/name_map.h \
	config/number.c config/number.h \
	config/opensm_conf.c config/opensm_conf.h \
	config/options.c config/options.h \
	config/outline.c config/outline.h \
	config/partition.c config/partition.h \
	config/partitions_conf.c config/partitions_conf.h \
	config/partitions_yaml.c config/partitions_yaml.h \
	config/policy.c config/policy.h \
	config/qos.h \
	config/qos_policy_conf.c config/qos_policy_conf.h \
	config/qos_yaml.c config/qos_yaml.h \
	config/quote.h \
	config/spelling.c config/spelling.h \
	config/text_file.c config/text_file.h \
	config/value.c config/value.h \
	config/yaml_file.c config/yaml_file.h

dist_man_MANS += man/weft.yaml.5
EXTRA_DIST += contrib/weft.yaml

UNIT_TESTS += tests/unit/test_config tests/unit/test_partitions_conf tests/unit/test_sections
libtests_a_SOURCES += tests/unit/config_rig.c tests/unit/config_rig.h
libtests_a_SOURCES += tests/unit/scratch.c tests/unit/scratch.h
