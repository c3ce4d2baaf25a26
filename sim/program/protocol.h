/*
 * What passes between weftsim's server and its clients, over SOCK_SEQPACKET unix sockets. The
 * preload library links this file too, so it uses nothing but libc.
 *
 * An open umad or issm device is one connection. A MAD that fits one packet is one datagram, a
 * struct ib_user_mad with the MAD behind it, so the socket is readable exactly when the device is.
 * All else is a call: a datagram that carries a socket for its answer, which lets threads and
 * processes share a connection without a lock. Bodies travel as memory files, so that the server
 * never waits for a client, whatever their size.
 */
#pragma once

#include <infiniband/umad.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "mad/wire.h"

#define SOCKET_VARIABLE "WEFTSIM_SOCKET"
#define HOST_VARIABLE "WEFTSIM_HOST"

enum {
	CALL_VERSION = 1,
	CALL_MAX_BODY = 1 << 28,
	SHORT_MESSAGE_MAX = sizeof(struct ib_user_mad) + MAD_SIZE,
	/* A datagram of this size stands for a long message, which CALL_READ fetches. */
	ANNOUNCEMENT_SIZE = 1,
};

enum call_kind {
	CALL_COMMAND, /* Words, each ending in a NUL. Gives an exit status and a JSON object. */
	CALL_LOOKUP, /* Two such words, host and path. Gives an entry_kind and the contents. */
	CALL_OPEN, /* The same words. The connection becomes that device. */
	CALL_ATTACH, /* Gives the file that holds the device's struct shared_state. */
	CALL_IOCTL, /* `value` is the request; the body, there and back, its argument. */
	CALL_WRITE,
	CALL_READ, /* `value` is the room. */
};

enum entry_kind { ENTRY_DIRECTORY = 1, ENTRY_ATTRIBUTE, ENTRY_DEVICE };

/* In an answer, `value` is the result or a negative errno. */
struct call {
	uint32_t version, kind;
	int64_t value;
};

enum { SEND_BUCKET_BITS = 14 };

/* One for each open umad device, mapped by the server and by all who hold the descriptor. */
struct shared_state {
	/* The server's to write. */
	atomic_uint plain_agents; /* By id: registered, and leaving RMPP to the kernel. */
	atomic_uint rmpp_agents; /* Such an agent cannot send every class. */
	atomic_bool has_pkey_index, removed;
	uint8_t first_exit, last_exit; /* The ports by which a directed route can leave. */

	/* The clients' own: the requests and the responses that may be in flight, hashed by TID. */
	atomic_uint in_flight[2][1 << SEND_BUCKET_BITS];
};

/* Failures are negative errnos, and new descriptors are close-on-exec. */

int call_address(struct sockaddr_un *address, const char *path);
/* Returns a connection; -EPERM if the server is another user's, unless one of the two is root. */
int call_connect(const char *path);
/*
 * Returns the answer's value, or -EPIPE if none came. `*answer`, unless NULL, gets its body for the
 * caller to close, or -1.
 */
int64_t call_server(int fd, enum call_kind kind, int64_t value, const struct iovec *body, int parts,
		    int *answer);
/* Never waits. `body` stays the caller's, and may be -1. */
void call_answer(int fd, int64_t value, int body);

/* Room for the descriptors of one datagram. */
union call_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(2 * sizeof(int))];
};

/* The descriptors that came with a datagram, for the caller to close; -1 for those missing. */
void call_descriptors(struct msghdr *message, int fds[2]);
/* Waits for room, even on a descriptor that does not block. Returns 0 or -EPIPE. */
int call_send(int fd, const struct msghdr *message);

/* Returns a memory file with these contents, positioned at its start. */
int body_create(const struct iovec *parts, int count);
/* The contents and then a NUL, for the caller to free. NULL if it is no body, or too long. */
char *body_load(int fd, size_t *size);
