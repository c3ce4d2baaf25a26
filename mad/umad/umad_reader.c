/*
 * The thread appends to one batch while the loop works through the other, and the loop swaps
 * them when its own is used up. The eventfd is written when the first packet arrives and read
 * when none is left, so a busy loop is never woken.
 */
#include "mad/umad/umad_reader.h"

#include <errno.h>
#include <infiniband/umad_sa.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "mad/umad/umad_address.h"
#include "mad/wire.h"
#include "util/alloc.h"
#include "util/thread.h"

enum { STOP_CHECK_MS = 100, QUIET_MS = 20, LAST_PACKETS_MAX = 1024 };

/* Records, each a struct mad_packet and then its bytes. */
struct batch {
	uint8_t *records;
	size_t used;
};

struct reader {
	const struct reader_policy *policy;
	int umad_fd, event_fd;
	pthread_t thread;
	atomic_bool stopping;

	/* Only the loop's thread touches these two. */
	struct batch draining;
	size_t drained;

	pthread_mutex_t lock; /* Guards all below. */
	pthread_cond_t has_room;
	struct batch filling;
	bool signalled;
	struct reader_health health;
};

static size_t record_size(size_t length)
{
	size_t unit = alignof(struct mad_packet);

	return sizeof(struct mad_packet) + (length + unit - 1) / unit * unit;
}

/* Called with the lock held. */
static bool find_room(struct reader *reader, const uint8_t *mad, size_t length)
{
	/*
	 * A GetTableResp answers a query of our own, so it may exceed MAD_RECEIVE_MAX as long as it
	 * fits in the batch.
	 */
	if (length > MAD_RECEIVE_MAX &&
	    !(reader->policy->sheds_load && mad[MAD_METHOD] == UMAD_SA_METHOD_GET_TABLE_RESP)) {
		reader->health.oversized++;
		return false;
	}
	while (reader->filling.used + record_size(length) > reader->policy->backlog_bytes) {
		if (reader->policy->sheds_load || reader->stopping) {
			reader->health.shed++;
			return false;
		}
		pthread_cond_wait(&reader->has_room, &reader->lock);
	}
	return true;
}

static void append(struct reader *reader, void *umad, size_t length)
{
	bool must_wake = false;

	pthread_mutex_lock(&reader->lock);
	if (find_room(reader, umad_get_mad(umad), length)) {
		struct mad_packet *record =
			(void *)(reader->filling.records + reader->filling.used);

		*record = (struct mad_packet){
			.address = address_from_umad(umad_get_mad_addr(umad)),
			.bytes = memcpy(record + 1, umad_get_mad(umad), length),
			.length = length,
			/* The only status is ETIMEDOUT. */
			.timed_out = umad_status(umad) != 0,
		};
		reader->filling.used += record_size(length);
		must_wake = !reader->signalled;
		reader->signalled = true;
	}
	pthread_mutex_unlock(&reader->lock);
	if (must_wake)
		eventfd_write(reader->event_fd, 1);
}

/* `*length` is the room in `umad`; after -ENOSPC, it is the room that is needed. */
static int read_into(struct reader *reader, void *umad, int *length)
{
	int rc = umad_recv(reader->umad_fd, umad, length, 0);

	if (rc < 0)
		return rc;
	if (*length >= MAD_HEADER_SIZE)
		append(reader, umad, *length);
	return 0;
}

static int read_packet(struct reader *reader)
{
	alignas(ib_user_mad_t) uint8_t umad[sizeof(ib_user_mad_t) + MAD_SIZE];
	int length = MAD_SIZE;
	int rc = read_into(reader, umad, &length);

	/* A long message blocks the queue until it is read whole, even if we will discard it. */
	if (rc == -ENOSPC && length > MAD_SIZE) {
		void *whole = xcalloc(1, sizeof(ib_user_mad_t) + length);

		rc = read_into(reader, whole, &length);
		free(whole);
	}
	return rc;
}

/* Waits for the replies that are on their way. ibsim's library hangs if one arrives during exit. */
static void read_until_quiet(struct reader *reader)
{
	for (int i = 0; i < LAST_PACKETS_MAX; i++) {
		if (umad_poll(reader->umad_fd, QUIET_MS) == -ETIMEDOUT)
			return;
		read_packet(reader);
	}
}

static void *read_packets(void *argument)
{
	struct reader *reader = argument;

	while (!reader->stopping) {
		int rc = read_packet(reader);

		/*
		 * umad_poll() reports a removed device as ready, and EINTR as EIO. Only the read
		 * tells them apart.
		 */
		if (rc == -EAGAIN || rc == -EINTR) {
			umad_poll(reader->umad_fd, STOP_CHECK_MS);
		} else if (rc < 0) {
			pthread_mutex_lock(&reader->lock);
			reader->health.error = rc;
			pthread_mutex_unlock(&reader->lock);
			return NULL;
		}
	}
	read_until_quiet(reader);
	return NULL;
}

struct reader *reader_start(int umad_fd, const struct reader_policy *policy)
{
	int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct reader *reader;

	if (event_fd < 0)
		return NULL;
	reader = xcalloc(1, sizeof(*reader));
	reader->policy = policy;
	reader->umad_fd = umad_fd;
	reader->event_fd = event_fd;
	reader->filling.records = xcalloc(1, policy->backlog_bytes);
	reader->draining.records = xcalloc(1, policy->backlog_bytes);
	pthread_mutex_init(&reader->lock, NULL);
	pthread_cond_init(&reader->has_room, NULL);
	reader->thread = thread_start(policy->thread_name, read_packets, reader);
	return reader;
}

void reader_stop(struct reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	reader->stopping = true;
	pthread_cond_signal(&reader->has_room);
	pthread_mutex_unlock(&reader->lock);
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	reader_stop(reader);
	pthread_join(reader->thread, NULL);
	pthread_cond_destroy(&reader->has_room);
	pthread_mutex_destroy(&reader->lock);
	close(reader->event_fd);
	free(reader->filling.records);
	free(reader->draining.records);
	free(reader);
}

int reader_event_fd(const struct reader *reader)
{
	return reader->event_fd;
}

/* Whether a packet is ready in the loop's batch. If none is, the eventfd has been reset. */
static bool refill(struct reader *reader)
{
	struct batch empty = { .records = reader->draining.records };
	eventfd_t count;

	if (reader->drained < reader->draining.used)
		return true;
	pthread_mutex_lock(&reader->lock);
	reader->draining = reader->filling;
	reader->drained = 0;
	reader->filling = empty;
	if (reader->draining.used) {
		pthread_cond_signal(&reader->has_room);
	} else {
		eventfd_read(reader->event_fd, &count);
		reader->signalled = false;
	}
	pthread_mutex_unlock(&reader->lock);
	return reader->draining.used;
}

void reader_deliver(struct reader *reader, mad_receive_fn *receive, void *context)
{
	for (unsigned i = 0; i < reader->policy->packets_per_turn && refill(reader); i++) {
		const struct mad_packet *packet =
			(void *)(reader->draining.records + reader->drained);

		reader->drained += record_size(packet->length);
		receive(context, packet);
	}
}

struct reader_health reader_report(struct reader *reader)
{
	struct reader_health health;

	pthread_mutex_lock(&reader->lock);
	health = reader->health;
	reader->health = (struct reader_health){ .error = health.error };
	pthread_mutex_unlock(&reader->lock);
	return health;
}
