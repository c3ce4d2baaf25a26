libweft_a_SOURCES += \
	config/config.c config/config.h \
	config/options.c config/options.h \
	config/quote.h \
	config/spelling.c config/spelling.h \
	config/value.c config/value.h \
	config/yaml_file.c config/yaml_file.h
