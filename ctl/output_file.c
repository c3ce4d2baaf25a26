#include "ctl/output_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/*
 * If the file is standard output, the error is not printed as JSON, as it would corrupt the trace
 * or backup there.
 */
int output_file_fail(const struct invocation *invocation, json_t *error)
{
	struct invocation plain = *invocation;

	plain.json &= strcmp(invocation->args[0], "-") != 0;
	return invocation_fail(&plain, error);
}

static int fail(const struct invocation *invocation, const char *action)
{
	struct error err;
	int rc = file_failure(action, invocation->args[0], &err);

	return output_file_fail(invocation, error_from_errno(rc, &err));
}

FILE *output_file_create(const struct invocation *invocation)
{
	if (!strcmp(invocation->args[0], "-")) {
		if (!isatty(fileno(invocation->out)))
			return invocation->out;
		invocation_fail(
			invocation,
			error_json(ERROR_INVALID,
				   "this is not for a terminal; name a file or use a pipe"));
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
