/*
 * What the fuzzers share. A fuzzer accepts any bytes, behaves the same each time for the same
 * bytes, and aborts if weft misbehaves. Fuzzers do not depend on libFuzzer, so a unit test can run
 * them too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrows `data`. */
typedef void fuzz_input_fn(const uint8_t *data, size_t size);

struct fuzzer {
	const char *name; /* Also the name of its dictionary and of its folder in seeds/. */
	fuzz_input_fn *run;
	/* Unless NULL, passes to `take` the seeds that are generated and not stored. */
	void (*generate)(fuzz_input_fn *take);
};

extern const struct fuzzer mad_fuzzer, control_fuzzer, config_fuzzer, files_fuzzer;

/* Checks every log line from now on. The lines are printed only if WEFT_FUZZ_LOG is set. */
void fuzz_watch_log(void);
__attribute__((noreturn, format(printf, 1, 2))) void fuzz_fail(const char *format, ...);
/* Fails if a message for users is empty, or contains a control character. */
void fuzz_check_message(const char *message);

/* The unread part of an input. The data is borrowed. */
struct input {
	const uint8_t *data;
	size_t size;
};

/* Returns the next byte, or 0 at the end of the input. */
uint8_t input_byte(struct input *input);
/* Consumes and returns everything before `separator`, or all that is left. Skips the separator. */
struct input input_until(struct input *input, const char *separator);

/* A regular file in memory. */
struct scratch {
	int fd;
	char path[32];
};

struct scratch scratch_create(struct input content);
void scratch_destroy(struct scratch *scratch);
