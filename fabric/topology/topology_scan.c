#include "fabric/topology/topology_scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void skip_spaces(char **at)
{
	while (**at == ' ' || **at == '\t')
		++*at;
}

bool take(char **at, const char *word)
{
	size_t length = strlen(word);

	skip_spaces(at);
	if (strncasecmp(*at, word, length) != 0)
		return false;
	*at += length;
	return true;
}

bool take_number(char **at, uint32_t *number)
{
	skip_spaces(at);
	if (!isdigit((unsigned char)**at))
		return false;

	unsigned long long value = strtoull(*at, at, 10);

	*number = value > UINT32_MAX ? UINT32_MAX : value;
	return true;
}

bool take_wide(char **at, int base, uint64_t *value)
{
	skip_spaces(at);
	if (!isxdigit((unsigned char)**at))
		return false;

	char *start = *at;

	errno = 0;
	*value = strtoull(start, at, base);
	return !errno && *at != start;
}

bool take_width(char **at, struct link_fields *link)
{
	uint32_t width;

	if (!take_number(at, &width) || !take(at, "x") ||
	    !(width == 1 || width == 2 || width == 4 || width == 8 || width == 12))
		return false;
	link->width = width;
	return true;
}

bool take_rate(char **at, struct link_fields *link)
{
	if (!take(at, "??") && !take_width(at, link))
		return false;
	link->has_rate = true;
	if (take(at, "???"))
		return true;
	/* The enum has FDR10 before FDR, so "FDR" cannot match the start of "FDR10". */
	for (link->speed = SPEED_SDR; link->speed < SPEED_COUNT; link->speed++)
		if (take(at, link_speed_name(link->speed)))
			return !isalnum((unsigned char)**at);
	return false;
}

int scan_damaged(struct error *err)
{
	return error_set(err, -EINVAL, "this line is damaged or cut off");
}

int scan_unknown_rate(struct error *err)
{
	return error_set(err, -EINVAL, "the width and speed are unknown, or the line is cut off");
}

int scan_bad_port_number(struct error *err)
{
	return error_set(err, -EINVAL, "ports are numbered from 1 to %d", NODE_MAX_PORTS);
}
