/* The words that go with a failure. The caller owns the struct; whoever handles it logs it. */
#pragma once

struct error {
	char text[1024];
};

__attribute__((format(printf, 2, 3))) void error_format(struct error *err, const char *format, ...);

/* Fills `err` in and yields `code`, a negative errno: `return error_set(err, -EINVAL, ...)`. */
#define error_set(err, code, ...) (error_format((err), __VA_ARGS__), (code))
