#include "util/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool text_to_number(const char *text, uint64_t max, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno && *number <= max;
}

bool text_to_seconds(const char *text, uint64_t *seconds)
{
	static const char units[] = "smhdw";
	static const unsigned scales[] = { 1, 60, 3600, 86400, 604800 };
	char *end;
	uint64_t count = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;

	if (!isdigit((unsigned char)*text) || !unit || end[1] ||
	    count > UINT32_MAX / scales[unit - units])
		return false;
	*seconds = count * scales[unit - units];
	return true;
}
