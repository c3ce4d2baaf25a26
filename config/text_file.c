#include "config/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

static int read_open_file(int fd, size_t max_bytes, char **bytes, size_t *size, struct error *err)
{
	struct stat status;
	ssize_t got;

	if (fstat(fd, &status) < 0)
		return error_set(err, -EIO, "%s", strerror(errno));
	if (S_ISDIR(status.st_mode))
		return error_set(err, -EISDIR, "is a directory, not a file");
	/* Reading a pipe could block the daemon, and the pipe would be empty at the next reload. */
	if (!S_ISREG(status.st_mode))
		return error_set(err, -EINVAL, "is a pipe or a device, not a regular file");
	if ((size_t)status.st_size > max_bytes)
		return error_set(err, -EFBIG, "is larger than the limit of %zu MiB",
				 max_bytes >> 20);

	size_t expected = status.st_size;

	*bytes = xcalloc(expected + 1, 1);
	while ((got = read(fd, *bytes + *size, expected + 1 - *size)) > 0)
		*size += got;
	if (got < 0)
		return error_set(err, -EIO, "%s", strerror(errno));
	if (*size != expected)
		return error_set(err, -EIO, "changed while it was being read");
	return 0;
}

static int refuse_unopened(const char *path, int cause, struct error *err)
{
	struct stat status;

	if (cause == ENOENT && lstat(path, &status) == 0)
		return error_set(err, -EINVAL, "%s: is a link to a file that is missing", path);
	return error_set(err, -cause, "%s: %s", path, strerror(cause));
}

int text_file_read_within(const char *path, size_t max_bytes, char **bytes, size_t *size,
			  struct error *err)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	*bytes = NULL;
	*size = 0;
	if (fd < 0)
		return refuse_unopened(path, errno, err);

	int rc = read_open_file(fd, max_bytes, bytes, size, err);

	close(fd);
	if (rc < 0) {
		free(*bytes);
		*bytes = NULL;
		error_format(err, "%s: %s", path, err->text);
	}
	return rc;
}

int text_file_read(const char *path, char **bytes, size_t *size, struct error *err)
{
	return text_file_read_within(path, TEXT_FILE_MAX_BYTES, bytes, size, err);
}

char *text_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int text_file_read_lines(const char *path, text_line_reader *reader, void *context,
			 struct error *err)
{
	char *bytes;
	size_t size;
	int rc = text_file_read(path, &bytes, &size, err);

	if (!bytes)
		return rc;

	char *line = bytes + (strncmp(bytes, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM));

	for (size_t number = 1; rc == 0 && line < bytes + size; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + 1 + (end[0] == '\r' && end[1] == '\n');

		if (!*end && end < bytes + size)
			rc = error_set(err, -EINVAL, "found a NUL; save the file as UTF-8 text");
		*end = '\0';
		line = text_trim(strsep(&line, "#"));
		if (rc == 0 && *line)
			rc = reader(context, line, number, err);
		if (rc < 0)
			error_format(err, "%s:%zu: %s", path, number, err->text);
		line = next;
	}
	free(bytes);
	return rc;
}
