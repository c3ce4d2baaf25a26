/*
 * What the fuzzers share. A fuzzer takes any bytes, does the same each time that it gets them, and
 * aborts if weft breaks a promise. It knows nothing of libFuzzer, so a unit test can run it too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrows `data`. */
typedef void fuzz_input_fn(const uint8_t *data, size_t size);

struct fuzzer {
	const char *name; /* Also of its dictionary, and of its folder in seeds/. */
	fuzz_input_fn *run;
	/* Unless NULL, hands over the seeds that are easier to compute than to write. */
	void (*generate)(fuzz_input_fn *take);
};

extern const struct fuzzer mad_fuzzer, control_fuzzer, config_fuzzer, files_fuzzer;

/* Has every log line checked, and shown only if WEFT_FUZZ_LOG is set. */
void fuzz_watch_log(void);
__attribute__((noreturn, format(printf, 1, 2))) void fuzz_fail(const char *format, ...);
/* A message for people must say something, and hold no control character. */
void fuzz_check_message(const char *message);

/* What is left of an input. Borrowed. */
struct input {
	const uint8_t *data;
	size_t size;
};

/* 0 once the input has ended. */
uint8_t input_byte(struct input *input);
/* Takes all up to `separator`, which is dropped, or else the rest. */
struct input input_until(struct input *input, const char *separator);

/* A regular file in memory. */
struct scratch {
	int fd;
	char path[32];
};

struct scratch scratch_create(struct input content);
void scratch_destroy(struct scratch *scratch);
