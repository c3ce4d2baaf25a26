/* Wraps the calls that take a path: open(), stat() and access(), in all their variants. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sim/preload/host.h"
#include "sim/preload/wrap.h"
#include "sim/program/protocol.h"

enum { INFINIBAND_MAJOR = 231 };

/* Recognises the machine's real InfiniBand devices under any name, such as a symbolic link. */
static bool is_real_device(int directory, const char *path)
{
	char link[64], target[PATH_MAX] = "";
	struct stat file;

	if (!path || fstatat(directory, path, &file, 0) || !S_ISCHR(file.st_mode))
		return false;
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u", major(file.st_rdev),
		 minor(file.st_rdev));
	return major(file.st_rdev) == INFINIBAND_MAJOR ||
	       (readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/infiniband"));
}

/* Returns true if the open was handled here, with the result in `*fd` and errno. */
static bool take_open(int directory, const char *path, int flags, int *fd)
{
	struct host_path plain;
	int before = errno;

	if (host_owns(path, &plain))
		*fd = host_open(&plain, flags);
	else if (is_real_device(directory, path))
		*fd = -EACCES;
	else
		return errno = before, false;
	errno = before;
	*fd = (int)as_libc(*fd);
	return true;
}

static mode_t mode_of(int flags, va_list args)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
}

#define OPEN_BODY(directory, call)                                           \
	{                                                                    \
		va_list args;                                                \
		int fd;                                                      \
		va_start(args, flags);                                       \
		mode_t mode = mode_of(flags, args);                          \
		va_end(args);                                                \
		return take_open(directory, path, flags, &fd) ? fd : (call); \
	}

#define WRAP_OPENS(bits)                                                           \
	WRAP(int, open##bits, const char *path, int flags, ...)                    \
	OPEN_BODY(AT_FDCWD, NEXT(open##bits)(path, flags, mode))                   \
	WRAP(int, openat##bits, int directory, const char *path, int flags, ...)   \
	OPEN_BODY(directory, NEXT(openat##bits)(directory, path, flags, mode))     \
	WRAP(int, __open##bits##_2, const char *path, int flags)                   \
	{                                                                          \
		int fd;                                                            \
		return take_open(AT_FDCWD, path, flags, &fd)                       \
			       ? fd                                                \
			       : NEXT(__open##bits##_2)(path, flags);              \
	}                                                                          \
	WRAP(int, __openat##bits##_2, int directory, const char *path, int flags)  \
	{                                                                          \
		int fd;                                                            \
		return take_open(directory, path, flags, &fd)                      \
			       ? fd                                                \
			       : NEXT(__openat##bits##_2)(directory, path, flags); \
	}                                                                          \
	WRAP(FILE *, fopen##bits, const char *path, const char *mode)              \
	{                                                                          \
		int fd;                                                            \
		if (!take_open(AT_FDCWD, path, flags_of(mode), &fd))               \
			return NEXT(fopen##bits)(path, mode);                      \
		return fd < 0 ? NULL : fdopen(fd, mode);                           \
	}

static int flags_of(const char *mode)
{
	return (*mode == 'r' && !strchr(mode, '+') ? O_RDONLY : O_RDWR) |
	       (strchr(mode, 'e') ? O_CLOEXEC : 0);
}

WRAP_OPENS()
WRAP_OPENS(64)

/*
 * Replaces an emulated path by a real file of the same type. libc can then fill in any variant of
 * struct stat for it.
 */
static const char *stand_in(const char *path)
{
	struct host_path plain;

	if (!host_owns(path, &plain))
		return path;
	switch (host_lookup(&plain, NULL)) {
	case ENTRY_DIRECTORY:
		return "/proc";
	case ENTRY_ATTRIBUTE:
		return "/proc/version";
	case ENTRY_DEVICE:
		return "/dev/null";
	default:
		return "/proc/no such file";
	}
}

#define WRAP_STATS(bits)                                                                   \
	WRAP(int, stat##bits, const char *path, void *result)                              \
	{                                                                                  \
		return NEXT(stat##bits)(stand_in(path), result);                           \
	}                                                                                  \
	WRAP(int, lstat##bits, const char *path, void *result)                             \
	{                                                                                  \
		return NEXT(lstat##bits)(stand_in(path), result);                          \
	}                                                                                  \
	WRAP(int, fstatat##bits, int directory, const char *path, void *result, int flags) \
	{                                                                                  \
		return NEXT(fstatat##bits)(directory, stand_in(path), result, flags);      \
	}

WRAP_STATS()
WRAP_STATS(64)

WRAP(int, statx, int directory, const char *path, int flags, unsigned mask, void *result)
{
	return NEXT(statx)(directory, stand_in(path), flags, mask, result);
}

WRAP(int, access, const char *path, int mode)
{
	return NEXT(access)(stand_in(path), mode);
}

WRAP(int, faccessat, int directory, const char *path, int mode, int flags)
{
	return NEXT(faccessat)(directory, stand_in(path), mode, flags);
}

/* `ls -l` asks for these. */
WRAP(ssize_t, getxattr, const char *path, const char *name, void *value, size_t size)
{
	return NEXT(getxattr)(stand_in(path), name, value, size);
}

WRAP(ssize_t, lgetxattr, const char *path, const char *name, void *value, size_t size)
{
	return NEXT(lgetxattr)(stand_in(path), name, value, size);
}
