#include "daemon/protocol/error_code.h"

#include <assert.h>
#include <stdlib.h>

#include "util/text.h"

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

json_t *error_json(enum error_code code, const char *text)
{
	char *printable = printable_copy(text);
	json_t *error = json_pack("{s:s, s:s}", "error", printable, "code", error_code_name(code));

	assert(error);
	free(printable);
	return error;
}
