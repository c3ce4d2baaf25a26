/* Creates and removes a listening unix socket, without disturbing another daemon's. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "util/error.h"

struct listener {
	int fd; /* Non-blocking. */
	struct sockaddr_un address;
	dev_t device;
	ino_t inode;
};

/*
 * Listens at `path`, open to every user, making missing directories. A socket that nobody listens
 * on is replaced; any other file is left alone. Returns 0 or a negative errno.
 */
int listener_open(struct listener *listener, const char *path, struct error *err);
/* Also removes the socket's file, unless another process has replaced that file meanwhile. */
void listener_close(struct listener *listener);
