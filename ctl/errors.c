#include "ctl/errors.h"

#include <errno.h>

static enum error_code code_of_errno(int cause)
{
	switch (cause) {
	case EINVAL:
	case EBADMSG:
		return ERROR_INVALID;
	case EACCES:
	case EPERM:
		return ERROR_DENIED;
	case ENOENT:
		return ERROR_NOT_FOUND;
	case ENOTUNIQ:
		return ERROR_AMBIGUOUS;
	case E2BIG:
	case EFBIG:
	case ENAMETOOLONG:
		return ERROR_LIMIT;
	case EBUSY:
	case EEXIST:
		return ERROR_CONFLICT;
	case ETIMEDOUT:
		return ERROR_TIMEOUT;
	case ECONNREFUSED:
		return ERROR_NO_DAEMON;
	default:
		return ERROR_FAILED;
	}
}

json_t *error_from_errno(int rc, const struct error *err)
{
	return error_json(code_of_errno(-rc), err->text);
}
