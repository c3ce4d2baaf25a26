#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/log.h"

void fuzz_fail(const char *format, ...)
{
	va_list args;

	fputs("FINDING: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

void fuzz_check_message(const char *message)
{
	if (!*message)
		fuzz_fail("a message is empty");
	for (const char *at = message; *at; at++)
		if (iscntrl((unsigned char)*at))
			fuzz_fail("a message holds the byte 0x%02x, after: %.*s", *at,
				  (int)(at - message), message);
}

static void check_line(enum log_level level, const char *line)
{
	fuzz_check_message(line);
}

static void show_line(enum log_level level, const char *line)
{
	check_line(level, line);
	fprintf(stderr, "%s\n", line);
}

void fuzz_watch_log(void)
{
	log_set_level(LEVEL_DEBUG);
	log_set_sink(getenv("WEFT_FUZZ_LOG") ? show_line : check_line);
}

uint8_t input_byte(struct input *input)
{
	if (!input->size)
		return 0;
	input->size--;
	return *input->data++;
}

struct input input_until(struct input *input, const char *separator)
{
	const uint8_t *end = memmem(input->data, input->size, separator, strlen(separator));
	struct input part = { input->data, end ? (size_t)(end - input->data) : input->size };
	size_t taken = part.size + (end ? strlen(separator) : 0);

	input->data += taken;
	input->size -= taken;
	return part;
}

struct scratch scratch_create(struct input content)
{
	struct scratch scratch = { .fd = memfd_create("scratch", MFD_CLOEXEC) };

	if (scratch.fd < 0 ||
	    write(scratch.fd, content.data, content.size) != (ssize_t)content.size)
		fuzz_fail("cannot make a file in memory: %s", strerror(errno));
	snprintf(scratch.path, sizeof(scratch.path), "/proc/self/fd/%d", scratch.fd);
	return scratch;
}

void scratch_destroy(struct scratch *scratch)
{
	close(scratch->fd);
}
