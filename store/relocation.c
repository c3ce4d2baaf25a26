#include "store/relocation.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/directory.h"
#include "store/port_mark.h"
#include "util/alloc.h"

static int refuse(const char *name, const char *from, const char *to, struct error *err)
{
	return error_set(err, -EIO, "cannot move %s from %s to %s: %s", name, from, to,
			 strerror(errno));
}

static bool is_state(int directory, const char *name)
{
	struct stat file;

	return strcmp(name, STATE_LOCK_FILE) != 0 &&
	       fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
	       !(file.st_mode & 0077);
}

static int move_file(int directory, const char *name, const char *to)
{
	char *target = xasprintf("%s/%s", to, name);
	int rc = renameat(directory, name, AT_FDCWD, target);

	free(target);
	return rc;
}

/* The mark goes last: until then it asks for the move to be made again. */
static int move_files(DIR *entries, const char *from, const char *draft, const char *to,
		      struct error *err)
{
	int fd = dirfd(entries);

	if (mkdir(draft, 0700) < 0 && errno != EEXIST)
		return refuse("the state", from, draft, err);
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (strcmp(entry->d_name, PORT_MARK_FILE) != 0 && is_state(fd, entry->d_name) &&
		    move_file(fd, entry->d_name, draft) < 0)
			return refuse(entry->d_name, from, draft, err);
	if (rename(draft, to) < 0 || move_file(fd, PORT_MARK_FILE, to) < 0 || fsync(fd) < 0)
		return refuse("the state", from, to, err);
	return 0;
}

int state_relocate(const char *from, const char *to, struct error *err)
{
	struct state_directory locked;
	int rc = state_directory_open(&locked, from, err);

	if (rc < 0)
		return rc;

	char *draft = xasprintf("%s.new", to);
	DIR *entries = opendir(from);

	if (entries) {
		rc = move_files(entries, from, draft, to, err);
		closedir(entries);
	} else {
		rc = refuse("the state", from, to, err);
	}
	free(draft);
	state_directory_close(&locked);
	return rc;
}
