#include "ctl/errors.h"

#include <errno.h>
#include <string.h>

json_t *error_from_errno(int rc, const struct error *err)
{
	return error_json(error_code_of_errno(rc), err->text);
}

int file_failure(const char *action, const char *path, struct error *err)
{
	int cause = errno ?: EIO;

	return error_set(err, -cause, "cannot %s %s: %s", action, path, strerror(cause));
}

bool has_code(const json_t *answer, enum error_code code)
{
	return !strcmp(json_string_value(json_object_get(answer, "code")) ?: "",
		       error_code_name(code));
}
