/* Macros for defining functions that replace libc's in the preload library. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

/*
 * Begins the definition of the exported symbol `name`. The C name is wrap_`name`, because libc's
 * headers may redefine `name` itself under _FORTIFY_SOURCE.
 */
#define WRAP(type, name, ...)                                                                \
	__attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name); \
	type wrap_##name(__VA_ARGS__)

/*
 * The libc function that wrap_`name` replaces. It is looked up on first use, because other
 * libraries may call the wrapper before our constructors have run.
 */
#define NEXT(name)                                      \
	({                                              \
		static void *_Atomic next;              \
		if (!next)                              \
			next = dlsym(RTLD_NEXT, #name); \
		(typeof(&wrap_##name))next;             \
	})

/* Converts a negative errno to libc's convention: -1, with errno set. */
static inline ssize_t as_libc(ssize_t rc)
{
	if (rc >= 0)
		return rc;
	errno = (int)-rc;
	return -1;
}
