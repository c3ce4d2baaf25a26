#include "ctl/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int fail(const struct invocation *invocation, const char *action)
{
	struct error err;

	error_format(&err, "cannot %s %s: %s", action, invocation->args[0], strerror(errno));
	return invocation_fail(invocation, err.text);
}

FILE *output_file_create(const struct invocation *invocation)
{
	if (!strcmp(invocation->args[0], "-")) {
		if (!isatty(fileno(invocation->out)))
			return invocation->out;
		invocation_fail(invocation,
				"this is not for a terminal; name a file or use a pipe");
		return NULL;
	}

	int fd = open(invocation->args[0], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		fail(invocation, "create");
	return file;
}

int output_file_close(const struct invocation *invocation, FILE *file)
{
	bool failed = fflush(file) || ferror(file);

	if (file != invocation->out && fclose(file))
		failed = true;
	return failed ? fail(invocation, "write") : CLI_DONE;
}
