libweft_a_SOURCES += \
	config/config.c config/config.h \
	config/instance_name.c config/instance_name.h \
	config/listen_address.c config/listen_address.h \
	config/name_map.c config/name_map.h \
	config/number.c config/number.h \
	config/option_value.c config/option_value.h \
	config/options.c config/options.h \
	config/partition.c config/partition.h \
	config/partitions_yaml.c config/partitions_yaml.h \
	config/policy.c config/policy.h \
	config/policy_builder.c config/policy_builder.h \
	config/qos.h \
	config/qos_yaml.c config/qos_yaml.h \
	config/quote.h \
	config/settings.h \
	config/suggestion.c config/suggestion.h \
	config/text_file.c config/text_file.h \
	config/yaml_fields.c config/yaml_fields.h \
	config/yaml_file.c config/yaml_file.h

libweft_a_SOURCES += \
	config/opensm/engine_alias.c config/opensm/engine_alias.h \
	config/opensm/opensm_conf.c config/opensm/opensm_conf.h \
	config/opensm/partitions_conf.c config/opensm/partitions_conf.h \
	config/opensm/qos_policy_conf.c config/opensm/qos_policy_conf.h

libtests_a_SOURCES += \
	tests/unit/config/config_rig.c tests/unit/config/config_rig.h \
	tests/unit/scratch.c tests/unit/scratch.h

UNIT_TESTS += \
	tests/unit/config/test_config \
	tests/unit/config/test_partitions_conf \
	tests/unit/config/test_sections

dist_man_MANS += man/weft.yaml.5
EXTRA_DIST += contrib/weft.yaml
