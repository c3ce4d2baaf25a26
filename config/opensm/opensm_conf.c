#include "config/opensm/opensm_conf.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/text_file.h"
#include "util/alloc.h"

struct opensm_setting *opensm_conf_find(const struct opensm_conf *conf, const char *name)
{
	for (size_t i = 0; i < conf->count; i++)
		if (!strcmp(conf->settings[i].name, name))
			return &conf->settings[i];
	return NULL;
}

static void forget(struct opensm_conf *conf, struct opensm_setting *setting)
{
	free(setting->name);
	free(setting->value);
	conf->count--;
	memmove(setting, setting + 1, (conf->settings + conf->count - setting) * sizeof(*setting));
}

static char *unquote(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static int read_line(void *context, char *line, size_t number, struct error *err)
{
	struct opensm_conf *conf = context;
	const char *name = strsep(&line, " \t");
	const char *value = line ? unquote(text_trim(line)) : "";
	struct opensm_setting *earlier = opensm_conf_find(conf, name);

	if (++conf->line_count > OPENSM_CONF_MAX_LINES)
		return error_set(err, -EFBIG, "there are more than %d settings",
				 OPENSM_CONF_MAX_LINES);
	if (earlier)
		forget(conf, earlier);
	GROW(conf->settings, conf->capacity, conf->count + 1);
	conf->settings[conf->count++] = (struct opensm_setting){
		.name = xstrdup(name),
		.value = strcmp(value, "(null)") ? xstrdup(value) : NULL,
		.line = number,
	};
	return 0;
}

int opensm_conf_read(const char *path, struct opensm_conf *conf, struct error *err)
{
	conf->path = path;
	return text_file_read_lines(path, read_line, conf, err);
}

void opensm_conf_release(struct opensm_conf *conf)
{
	while (conf->count)
		forget(conf, &conf->settings[conf->count - 1]);
	free(conf->settings);
}

bool opensm_number_take(const char **text, uint64_t *value)
{
	const char *digits = *text + strspn(*text, " \t");
	char *end;

	if (!isdigit((unsigned char)*digits))
		return false;
	errno = 0;
	*value = strtoull(digits, &end, 0);
	*text = end;
	return !errno;
}

bool opensm_number_read(const char *text, uint64_t *value)
{
	return text && opensm_number_take(&text, value) && !*text;
}
