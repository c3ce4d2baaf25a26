/* Standing in for libc's functions. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

/*
 * Begins the definition of the exported symbol `name`. In C it goes by another name, so that it
 * does not matter what libc's headers make of this one under _FORTIFY_SOURCE.
 */
#define WRAP(type, name, ...)                                                                \
	__attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name); \
	type wrap_##name(__VA_ARGS__)

/* The function that wrap_`name` hides. Other libraries may call before our constructor has run. */
#define NEXT(name)                                      \
	({                                              \
		static void *_Atomic next;              \
		if (!next)                              \
			next = dlsym(RTLD_NEXT, #name); \
		(typeof(&wrap_##name))next;             \
	})

/* From a result or a negative errno to libc's convention. */
static inline ssize_t as_libc(ssize_t rc)
{
	if (rc >= 0)
		return rc;
	errno = (int)-rc;
	return -1;
}
