/*
 * The stable code that goes with every error, from weftd or from weftctl. Scripts act on the code;
 * the text beside it is for people and may change. weftctl(8) explains each code.
 */
#pragma once

#include <jansson.h>

/* Each code is one bit, so that a command can declare a set of them. */
enum error_code {
	ERROR_USAGE = 1 << 0, /* An unknown command, or a missing, unknown or malformed argument. */
	ERROR_INVALID = 1 << 1, /* The arguments name a file or a node that cannot be used. */
	ERROR_DENIED = 1 << 2,
	ERROR_NOT_FOUND = 1 << 3,
	ERROR_AMBIGUOUS = 1 << 4,
	ERROR_LIMIT = 1 << 5,
	ERROR_NOT_MASTER = 1 << 6, /* Send the request to the master instead. */
	ERROR_NOT_READY = 1 << 7, /* The same request may succeed later. */
	ERROR_CONFLICT = 1 << 8, /* Something else has to be changed first. */
	ERROR_UNSAFE = 1 << 9, /* Hosts would lose packets or be cut off. */
	ERROR_RELOAD_REFUSED = 1 << 10,
	ERROR_FAILED = 1 << 11, /* It was tried, and a device, a manager or the disk failed. */
	ERROR_TIMEOUT = 1 << 12,
	ERROR_NO_DAEMON = 1 << 13, /* Only weftctl gives this one. */
	ERROR_CODES_END = 1 << 14,
};

/* The word in JSON, such as "not-found". */
const char *error_code_name(enum error_code code);
/* The code for `rc`, a negative errno. */
enum error_code error_code_of_errno(int rc);
/* A negative errno that has the code of this name, or -EIO if none has. */
int error_code_to_errno(const char *name);
/* A new {"error": text, "code": word}. The text may hold any bytes, and is made printable. */
json_t *error_json(enum error_code code, const char *text);
