#include "util/name_pattern.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_DIGITS = 9, MAX_LETTERS = 64 };

static unsigned long number_at(const char *text, size_t width)
{
	unsigned long number = 0;

	while (width--)
		number = 10 * number + (*text++ - '0');
	return number;
}

static const char *read_number(const char *at, unsigned long *number, size_t *width)
{
	*width = strspn(at, DIGITS);
	*number = number_at(at, MIN(*width, MAX_DIGITS));
	return at + *width;
}

const char *name_range_read(const char *at, struct name_range *range)
{
	const char *end = read_number(at + 1, &range->first, &range->first_width);

	return read_number(*end == '-' ? end + 1 : at + 1, &range->last, &range->last_width);
}

static bool is_hostlist(const char *at)
{
	return *at == '[' && isdigit((unsigned char)at[1]);
}

/* Returns the number of digits that every number in the hostlist has, or 0 if they differ. */
static size_t common_width(const char *hostlist)
{
	size_t width = strspn(hostlist + 1, DIGITS);
	struct name_range range;

	while (*hostlist != ']') {
		hostlist = name_range_read(hostlist, &range);
		if (range.first_width != width || range.last_width != width)
			return 0;
	}
	return width;
}

/* Checking */

int name_ranges_check(const char *hostlist, struct error *err)
{
	struct name_range range;

	for (const char *at = hostlist; *at != ']';) {
		at = name_range_read(at, &range);
		if (!range.first_width || !range.last_width || (*at != ',' && *at != ']'))
			return error_set(err, -EINVAL,
					 "expected numbers and ranges in brackets, as in [1-4,7]");
		if (range.last_width > MAX_DIGITS || range.first_width > MAX_DIGITS)
			return error_set(err, -EINVAL, "a number has more than %d digits",
					 MAX_DIGITS);
		if (range.last < range.first)
			return error_set(err, -EINVAL, "a range ends before it starts");
		if (range.last_width != range.first_width &&
		    (range.last_width < range.first_width || *(at - range.last_width) == '0'))
			return error_set(err, -EINVAL,
					 "the ends of a range are padded to different widths");
	}
	return 0;
}

static int check_hostlist(const char *hostlist, struct error *err)
{
	size_t digits = strspn(hostlist + 1, DIGITS);

	if (digits > 1 && hostlist[1 + digits] == ']')
		return error_set(err, -EINVAL,
				 "one number in brackets could also mean any of its digits; leave "
				 "the brackets out, or put commas between the digits");
	return name_ranges_check(hostlist, err);
}

static int check_letters(const char *bracket, struct error *err)
{
	const char *letters = bracket + 1 + (bracket[1] == '!' || bracket[1] == '^');
	size_t length = strspn(letters, LETTERS "-");

	if (!length || length > MAX_LETTERS || letters[length] != ']')
		return error_set(
			err, -EINVAL,
			"expected numbers in brackets, as in [1-4,7], or letters, as in [a-c]");
	return 0;
}

/*
 * The numbers of a hostlist such as [8-12] differ in length. Next to a wildcard or another number,
 * it would be ambiguous which digits of a name belong to the hostlist.
 */
static bool has_clear_ends(const char *hostlist, bool follows_star)
{
	const char *next = strchr(hostlist, ']') + 1;

	next += *next == '\\';
	return common_width(hostlist) ||
	       !(follows_star || is_hostlist(next) || strspn(next, "*?" DIGITS));
}

/* Skips one element of a pattern: a character, an escaped character, or a pair of brackets. */
static const char *next_element(const char *at)
{
	return *at == '[' ? strchr(at, ']') + 1 : at + 1 + (*at == '\\');
}

int name_pattern_check(const char *pattern, struct error *err)
{
	bool follows_star = false;

	for (const char *at = pattern; *at; follows_star = *at == '*', at = next_element(at)) {
		if (*at == '\\' && !at[1])
			return error_set(err, -EINVAL, "nothing follows the last backslash");
		if (*at == '[' && (is_hostlist(at) ? check_hostlist : check_letters)(at, err) < 0)
			return -EINVAL;
		if (is_hostlist(at) && !has_clear_ends(at, follows_star))
			return error_set(
				err, -EINVAL,
				"numbers of different lengths stand beside a wildcard or a "
				"digit, so it is not clear where they end; the host's name "
				"alone covers all its adapters");
	}
	return 0;
}

/* Matching. Each function returns how many characters of `text` match, or 0. */

static size_t match_hostlist(const char *hostlist, const char *text)
{
	size_t digits = strspn(text, DIGITS), width = digits ? common_width(hostlist) ?: digits : 0;
	struct name_range range;

	if (!width || width > MIN(digits, MAX_DIGITS))
		return 0;
	for (unsigned long number = number_at(text, width); *hostlist != ']';) {
		hostlist = name_range_read(hostlist, &range);
		if (number >= range.first && number <= range.last &&
		    (width == range.first_width || (width > range.first_width && *text != '0')))
			return width;
	}
	return 0;
}

static size_t match_letters(const char *bracket, const char *text)
{
	char letters[MAX_LETTERS + sizeof("[!]")] = "";

	memcpy(letters, bracket, next_element(bracket) - bracket);
	return !fnmatch(letters, (char[]){ *text, '\0' }, FNM_CASEFOLD);
}

static size_t match_element(const char *at, const char *text)
{
	if (*at == '[')
		return (is_hostlist(at) ? match_hostlist : match_letters)(at, text);
	return *at == '?' ||
	       tolower((unsigned char)at[*at == '\\']) == tolower((unsigned char)*text);
}

/*
 * An element can match at a position in only one way, so on a mismatch it is enough to backtrack to
 * the latest *.
 */
static bool matches_up_to(const char *at, const char *text, const char *end)
{
	const char *after_star = NULL, *star_end = NULL;

	while (text < end || *at == '*') {
		size_t length = *at == '*' ? 0 : match_element(at, text);

		if (*at == '*') {
			after_star = ++at;
			star_end = text;
		} else if (length) {
			at = next_element(at);
			text += length;
		} else if (after_star) {
			at = after_star;
			text = ++star_end;
		} else {
			return false;
		}
	}
	return !*at;
}

bool name_pattern_matches(const char *pattern, const char *name)
{
	const char *blank = strchr(name, ' ');

	return (blank && matches_up_to(pattern, name, blank)) ||
	       matches_up_to(pattern, name, name + strlen(name));
}
