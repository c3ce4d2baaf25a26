/*
 * The message that explains a failure. The caller provides the struct and the failing function
 * fills it in. Only the code that finally handles the failure logs the message, so that it is
 * logged once.
 */
#pragma once

struct error {
	char text[1024];
};

__attribute__((format(printf, 2, 3))) void error_format(struct error *err, const char *format, ...);

/* Sets the message and evaluates to `code`, for `return error_set(err, -EINVAL, ...)`. */
#define error_set(err, code, ...) (error_format((err), __VA_ARGS__), (code))
