#include "store/document.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/directory.h"
#include "util/alloc.h"

/* Opens a file that only its owner may read. Returns NULL on failure. */
static FILE *open_stream(const char *path, const char *mode, struct error *err)
{
	int fd = state_file_open(path, err);
	FILE *file = fd < 0 ? NULL : fdopen(fd, mode);

	if (fd >= 0 && !file) {
		error_format(err, "cannot open %s: %s", path, strerror(errno));
		close(fd);
	}
	return file;
}

int document_read(const char *path, char **text, struct error *err)
{
	struct stat status;

	*text = NULL;
	if (lstat(path, &status) < 0)
		return errno == ENOENT ? 0 : state_file_fail("examine", path, err);
	if (status.st_size > (off_t)DOCUMENT_MAX_MIB << 20)
		return error_set(err, -EFBIG, "%s is larger than %d MiB", path, DOCUMENT_MAX_MIB);

	FILE *file = open_stream(path, "r", err);

	if (!file)
		return -EIO;

	size_t size = status.st_size;
	char *content = xcalloc(size + 1, 1);
	int rc = 0;

	if (fread(content, 1, size, file) != size)
		rc = state_file_fail("read", path, err);
	else if (strlen(content) != size)
		rc = error_set(err, -EBADMSG, "%s is not text", path);
	fclose(file);
	if (rc == 0)
		*text = content;
	else
		free(content);
	return rc;
}

static int write_draft(const char *path, const char *text, struct error *err)
{
	FILE *file = open_stream(path, "w", err);

	if (!file)
		return -EIO;

	bool failed = ftruncate(fileno(file), 0) || fputs(text, file) == EOF || fflush(file) ||
		      fsync(fileno(file));
	int rc = failed ? state_file_fail("write", path, err) : 0;

	fclose(file);
	return rc;
}

/* The directory is synced too, because otherwise a power cut can undo the rename. */
static int put_in_place(const char *draft, const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = fd < 0 || rename(draft, path) || fsync(fd) ? state_file_fail("replace", path, err)
							    : 0;

	if (fd >= 0)
		close(fd);
	free(copy);
	return rc;
}

int document_write(const char *path, const char *text, struct error *err)
{
	if (strlen(text) > (size_t)DOCUMENT_MAX_MIB << 20)
		return error_set(err, -EFBIG, "%s would be larger than %d MiB", path,
				 DOCUMENT_MAX_MIB);

	char *draft = xasprintf("%s.new", path);
	int rc = write_draft(draft, text, err) ?: put_in_place(draft, path, err);

	if (rc < 0)
		unlink(draft);
	free(draft);
	return rc;
}
