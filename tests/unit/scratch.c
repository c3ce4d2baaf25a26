#include "tests/unit/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "util/alloc.h"

int scratch_enter(void **state)
{
	const char *parent = getenv("TMPDIR");
	char *path = xasprintf("%s/weft-test-XXXXXX", parent && *parent == '/' ? parent : "/tmp");

	*state = path;
	return mkdtemp(path) ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int scratch_remove(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int scratch_leave(void **state)
{
	int rc = chdir("/") || scratch_remove(*state);

	free(*state);
	return rc;
}

void scratch_write(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

char *scratch_read(const char *path, size_t *size)
{
	FILE *file = fopen(path, "r");
	struct stat status;

	assert_non_null(file);
	assert_int_equal(fstat(fileno(file), &status), 0);

	char *bytes = xcalloc(status.st_size + 1, 1);

	assert_int_equal(fread(bytes, 1, status.st_size, file), status.st_size);
	fclose(file);
	if (size)
		*size = status.st_size;
	return bytes;
}
