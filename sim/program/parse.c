#include "sim/program/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"

int parse_number(const char *word, const char *what, uint64_t min, uint64_t max, uint64_t *number,
		 struct error *err)
{
	char *end;

	errno = 0;
	*number = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*word) || *end || errno || *number < min || *number > max)
		return error_set(err, WRONG_USAGE,
				 "%s is a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", what,
				 min, max, word);
	return 0;
}

int parse_duration(const char *word, const char *what, unsigned max_s, uint64_t *ns,
		   struct error *err)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;
	double value = strtod(word, &unit);

	for (size_t i = 0; isdigit((unsigned char)*word) && i < ARRAY_SIZE(units); i++) {
		if ((*unit ? strcmp(unit, units[i].name) != 0 : value != 0) ||
		    value * units[i].ns > max_s * 1e9)
			continue;
		*ns = (uint64_t)(value * units[i].ns);
		return 0;
	}
	return error_set(err, WRONG_USAGE,
			 "%s is a time such as 0, 200ns, 50us or 1.5ms, at most %us, not \"%s\"",
			 what, max_s, word);
}

int parse_share(const char *word, const char *what, double *share, struct error *err)
{
	char *end;

	*share = strtod(word, &end);
	if (*end == '%') {
		*share /= 100;
		end++;
	}
	if (!isdigit((unsigned char)*word) || *end || *share > 1)
		return error_set(err, WRONG_USAGE,
				 "%s is a share from 0 to 1, such as 0.05 or 5%%, not \"%s\"", what,
				 word);
	return 0;
}
