#include "store/stop_mark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/document.h"
#include "util/alloc.h"

#define NAME "clean-stop"

int stop_mark_put(const char *directory, uint64_t generation, uint64_t digest, struct error *err)
{
	char *path = xasprintf("%s/" NAME, directory);
	char *text = xasprintf("%" PRIx64 " %" PRIx64 "\n", generation, digest);
	int rc = document_write(path, text, err);

	free(path);
	free(text);
	return rc;
}

static bool remove_for_good(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool is_gone = unlinkat(fd, NAME, 0) == 0 && fsync(fd) == 0;

	close(fd);
	return is_gone;
}

uint64_t stop_mark_take(const char *directory, uint64_t generation)
{
	char *path = xasprintf("%s/" NAME, directory), *text = NULL, *rest;
	uint64_t digest = 0;
	struct error err;

	if (document_read(path, &text, &err) == 0 && text && generation &&
	    strtoull(text, &rest, 16) == generation)
		digest = strtoull(rest, NULL, 16);
	free(path);
	free(text);
	return remove_for_good(directory) ? digest : 0;
}
