/* Threads that leave signals to the main one. */
#pragma once

#include <pthread.h>

/*
 * Starts a joinable thread with every signal blocked. `name`, at most 15 characters, shows in
 * ps. As with memory, running out of threads ends the process.
 */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
