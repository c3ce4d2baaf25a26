/* Files for one test. */
#pragma once

#include <stddef.h>

/* A cmocka fixture: the test runs in a new, empty working directory, which is then removed. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* A directory, with all that is in it. Returns 0 or -1. */
int scratch_remove(const char *path);
void scratch_write(const char *path, const void *bytes, size_t size);
/* The whole file, followed by a NUL. The caller frees it. `size` may be NULL. */
char *scratch_read(const char *path, size_t *size);
