/* Starts helper threads with signals blocked, so that only the main thread receives signals. */
#pragma once

#include <pthread.h>

/*
 * Starts a joinable thread. `name` has at most 15 characters, and is what ps shows. If the thread
 * cannot be created, the process aborts, as it does when memory runs out.
 */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
