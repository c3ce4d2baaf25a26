#include "daemon/protocol/error_code.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

/* Any other errno is ERROR_FAILED. */
static const struct {
	int cause;
	enum error_code code;
} errno_codes[] = {
	{ EINVAL, ERROR_INVALID },
	{ EBADMSG, ERROR_INVALID },
	{ EISDIR, ERROR_INVALID },
	{ ELOOP, ERROR_INVALID },
	{ EACCES, ERROR_DENIED },
	{ EPERM, ERROR_DENIED },
	{ EROFS, ERROR_DENIED },
	{ ENOENT, ERROR_NOT_FOUND },
	{ ENOTDIR, ERROR_NOT_FOUND },
	{ ENODEV, ERROR_NOT_FOUND },
	{ ENOTUNIQ, ERROR_AMBIGUOUS },
	{ E2BIG, ERROR_LIMIT },
	{ EFBIG, ERROR_LIMIT },
	{ ENAMETOOLONG, ERROR_LIMIT },
	{ ENETDOWN, ERROR_NOT_READY },
	{ EBUSY, ERROR_CONFLICT },
	{ EEXIST, ERROR_CONFLICT },
	{ ETIMEDOUT, ERROR_TIMEOUT },
	{ ECONNREFUSED, ERROR_NO_DAEMON },
};

const char *error_code_name(enum error_code code)
{
	switch (code) {
	case ERROR_USAGE:
		return "usage";
	case ERROR_INVALID:
		return "invalid";
	case ERROR_DENIED:
		return "denied";
	case ERROR_NOT_FOUND:
		return "not-found";
	case ERROR_AMBIGUOUS:
		return "ambiguous";
	case ERROR_LIMIT:
		return "limit";
	case ERROR_NOT_MASTER:
		return "not-master";
	case ERROR_NOT_READY:
		return "not-ready";
	case ERROR_CONFLICT:
		return "conflict";
	case ERROR_UNSAFE:
		return "unsafe";
	case ERROR_RELOAD_REFUSED:
		return "reload-refused";
	case ERROR_FAILED:
		return "failed";
	case ERROR_TIMEOUT:
		return "timeout";
	case ERROR_NO_DAEMON:
		return "no-daemon";
	case ERROR_CODES_END:
		break;
	}
	abort();
}

enum error_code error_code_of_errno(int rc)
{
	for (size_t i = 0; i < ARRAY_SIZE(errno_codes); i++)
		if (errno_codes[i].cause == -rc)
			return errno_codes[i].code;
	return ERROR_FAILED;
}

int error_code_to_errno(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(errno_codes); i++)
		if (!strcmp(error_code_name(errno_codes[i].code), name))
			return -errno_codes[i].cause;
	return -EIO;
}

json_t *error_json(enum error_code code, const char *text)
{
	char *printable = printable_copy(text);
	json_t *error = json_pack("{s:s, s:s}", "error", printable, "code", error_code_name(code));

	assert(error);
	free(printable);
	return error;
}
