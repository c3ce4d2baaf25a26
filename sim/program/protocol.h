/*
 * The protocol between weftsim's server and its clients, over SOCK_SEQPACKET unix sockets. The
 * preload library links this module too, so it may use nothing but libc.
 *
 * Each open umad or issm device is one connection. A MAD that fits in one packet travels as one
 * datagram: a struct ib_user_mad followed by the MAD. The socket is therefore readable exactly when
 * the device would be, and poll() needs no wrapper.
 *
 * Everything else is a call: a datagram that carries its own socket for the answer, so that threads
 * and processes can share a connection without a lock. A call's body travels as a memfd, so that
 * the server never waits for a client, however large the body is.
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
	/* A datagram of this size announces an RMPP message, which CALL_READ then fetches. */
	ANNOUNCEMENT_SIZE = 1,
};

enum call_kind {
	/* The body is words, each ending in a NUL. Returns an exit status and JSON. */
	CALL_COMMAND,
	CALL_LOOKUP, /* The body is a host and a path. Returns an entry_kind and the contents. */
	CALL_OPEN, /* The body is a host and a path. The connection becomes that device. */
	CALL_ATTACH, /* Returns the memfd that holds the device's struct shared_state. */
	CALL_IOCTL, /* `value` is the ioctl's number. Both bodies are its argument. */
	CALL_WRITE,
	CALL_READ, /* `value` is the size of the reader's buffer. */
};

enum entry_kind { ENTRY_DIRECTORY = 1, ENTRY_ATTRIBUTE, ENTRY_DEVICE };

/* In an answer, `value` is the result or a negative errno. */
struct call {
	uint32_t version, kind;
	int64_t value;
};

enum { SEND_BUCKET_BITS = 14 };

/*
 * The state of one open umad device, mapped by the server and by every process that holds the
 * descriptor. It lets a client check a write without a round trip (sim/preload/in_flight.h).
 */
struct shared_state {
	/* Only the server writes these fields. */
	/* A bit for each agent id that is registered without UMAD_USER_RMPP. */
	atomic_uint plain_agents;
	/* Agents with an RMPP version, which may send only RMPP classes. */
	atomic_uint rmpp_agents;
	atomic_bool has_pkey_index, removed;
	uint8_t first_exit, last_exit; /* The ports by which a directed route can leave. */

	/* Only clients use these counts of the requests and responses in flight, hashed by TID. */
	atomic_uint in_flight[2][1 << SEND_BUCKET_BITS];
};

/* Failures are negative errnos, and new descriptors are close-on-exec. */

int call_address(struct sockaddr_un *address, const char *path);
/* Returns a connection, or -EPERM if the server is another user's and neither user is root. */
int call_connect(const char *path);
/*
 * Makes a call, and returns the answer's value, or -EPIPE if no answer came. Unless `answer` is
 * NULL, `*answer` is the answer's body, which the caller closes, or -1.
 */
int64_t call_server(int fd, enum call_kind kind, int64_t value, const struct iovec *body, int parts,
		    int *answer);
/* Answers a call without blocking. The caller keeps `body`, which may be -1. */
void call_answer(int fd, int64_t value, int body);

/* Room for the descriptors of one datagram. */
union call_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(2 * sizeof(int))];
};

/* Extracts a datagram's descriptors, which the caller closes. A missing one is -1. */
void call_descriptors(struct msghdr *message, int fds[2]);
/* Sends a datagram, waiting for room even if `fd` is non-blocking. Returns 0 or -EPIPE. */
int call_send(int fd, const struct msghdr *message);

/* Returns a memory file with these contents, positioned at its start. */
int body_create(const struct iovec *parts, int count);
/*
 * Returns a body's contents followed by a NUL, which the caller frees. Returns NULL if `fd` is not
 * a memfd, or is too large.
 */
char *body_load(int fd, size_t *size);
