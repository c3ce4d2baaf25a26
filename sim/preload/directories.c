/*
 * Wraps opendir(), readdir() and scandir() for the emulated host's directories. The program gets a
 * real DIR, so that calls which are not wrapped do no harm, and the emulated names are kept beside
 * it.
 */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/preload/host.h"
#include "sim/preload/wrap.h"
#include "sim/program/protocol.h"

enum { MAX_LISTINGS = 64 };

union entry {
	struct dirent narrow;
	struct dirent64 wide;
};

/* Slots are claimed without a lock, because fork() could leave a lock held in the child. */
static struct listing {
	DIR *_Atomic handle;
	char *names; /* One name on each line. */
	const char *next;
	union entry entry;
} listings[MAX_LISTINGS];

/* Returns the directory's names, which the caller frees; or NULL with errno set. */
static char *load_names(const struct host_path *path)
{
	int before = errno, fd = -1, kind = host_lookup(path, &fd);
	size_t size;

	if (as_libc(kind) < 0)
		return NULL;

	char *names = kind == ENTRY_DIRECTORY ? body_load(fd, &size) : NULL;

	close(fd);
	errno = names ? before : kind == ENTRY_DIRECTORY ? ENOMEM : ENOTDIR;
	return names;
}

/*
 * Fills in the next entry, as a dirent64 if `wide` or else as a dirent. Returns false at the end.
 */
static bool take_name(const char **next, union entry *entry, bool wide)
{
	int length = (int)strcspn(*next, "\n");

	if (!length)
		return false;
	if (wide)
		entry->wide = (struct dirent64){ .d_ino = 1, .d_reclen = sizeof(entry->wide) };
	else
		entry->narrow = (struct dirent){ .d_ino = 1, .d_reclen = sizeof(entry->narrow) };
	snprintf(wide ? entry->wide.d_name : entry->narrow.d_name, sizeof(entry->wide.d_name),
		 "%.*s", length, *next);
	*next += length + 1;
	return true;
}

static struct listing *listing_of(const DIR *handle)
{
	for (size_t i = 0; handle && i < MAX_LISTINGS; i++)
		if (listings[i].handle == handle)
			return &listings[i];
	return NULL;
}

WRAP(int, closedir, DIR *handle)
{
	struct listing *listing = listing_of(handle);

	if (listing) {
		free(listing->names);
		listing->handle = NULL;
	}
	return NEXT(closedir)(handle);
}

WRAP(DIR *, opendir, const char *path)
{
	struct host_path plain;

	if (!host_owns(path, &plain))
		return NEXT(opendir)(path);

	char *names = load_names(&plain);
	DIR *handle = names ? NEXT(opendir)("/proc") : NULL;

	for (size_t i = 0; handle && i < MAX_LISTINGS; i++) {
		DIR *none = NULL;

		if (atomic_compare_exchange_strong(&listings[i].handle, &none, handle)) {
			listings[i].next = listings[i].names = names;
			return handle;
		}
	}
	free(names);
	if (handle) {
		wrap_closedir(handle);
		errno = EMFILE;
	}
	return NULL;
}

WRAP(void, rewinddir, DIR *handle)
{
	struct listing *listing = listing_of(handle);

	if (listing)
		listing->next = listing->names;
	else
		NEXT(rewinddir)(handle);
}

static void *read_listing(struct listing *listing, bool wide)
{
	return take_name(&listing->next, &listing->entry, wide) ? &listing->entry : NULL;
}

WRAP(void *, readdir, DIR *handle)
{
	struct listing *listing = listing_of(handle);

	return listing ? read_listing(listing, false) : NEXT(readdir)(handle);
}

WRAP(void *, readdir64, DIR *handle)
{
	struct listing *listing = listing_of(handle);

	return listing ? read_listing(listing, true) : NEXT(readdir64)(handle);
}

typedef int filter_fn(const void *entry);
typedef int compare_fn(const void *left, const void *right);

/* Allocates an entry for each name that passes `filter`. Returns their number, or -ENOMEM. */
static int collect(const char *names, void **entries, filter_fn *filter, bool wide)
{
	union entry entry;
	int count = 0;

	while (take_name(&names, &entry, wide)) {
		if (filter && !filter(&entry))
			continue;
		entries[count] = malloc(sizeof(entry));
		if (!entries[count]) {
			while (count)
				free(entries[--count]);
			return -ENOMEM;
		}
		memcpy(entries[count++], &entry, sizeof(entry));
	}
	return count;
}

static int scan(const struct host_path *path, void ***result, filter_fn *filter,
		compare_fn *compare, bool wide)
{
	char *names = load_names(path);

	if (!names)
		return -1;

	/* A name and its newline take two bytes at least. */
	void **entries = calloc(strlen(names) / 2 + 1, sizeof(*entries));
	int count = entries ? collect(names, entries, filter, wide) : -ENOMEM;

	free(names);
	if (count < 0) {
		free(entries);
		return (int)as_libc(count);
	}
	if (compare)
		qsort(entries, count, sizeof(*entries), compare);
	*result = entries;
	return count;
}

WRAP(int, scandir, const char *path, void ***result, filter_fn *filter, compare_fn *compare)
{
	struct host_path plain;

	return host_owns(path, &plain) ? scan(&plain, result, filter, compare, false)
				       : NEXT(scandir)(path, result, filter, compare);
}

WRAP(int, scandir64, const char *path, void ***result, filter_fn *filter, compare_fn *compare)
{
	struct host_path plain;

	return host_owns(path, &plain) ? scan(&plain, result, filter, compare, true)
				       : NEXT(scandir64)(path, result, filter, compare);
}
