#include "tests/unit/mad/fake_umad.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mad/capabilities.h"
#include "mad/umad/sysfs.h"
#include "util/alloc.h"

struct queue {
	ib_user_mad_t **packets;
	size_t next, count, capacity;
	bool found_empty;
};

struct fake_umad fake_umad;
static struct queue queues[FAKE_FILES_MAX];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t emptied = PTHREAD_COND_INITIALIZER;

void fake_umad_reset(void)
{
	for (struct queue *queue = queues; queue < queues + FAKE_FILES_MAX; queue++) {
		for (size_t i = 0; i < queue->count; i++)
			free(queue->packets[i]);
		free(queue->packets);
		*queue = (struct queue){ 0 };
	}
	fake_umad = (struct fake_umad){ .issm_path = "/dev/null" };
}

void fake_umad_arrive(int file, const ib_mad_addr_t *from, int status, const void *mad, int length)
{
	ib_user_mad_t *packet = xcalloc(1, sizeof(*packet) + length);
	struct queue *queue = &queues[file];

	*packet = (ib_user_mad_t){ .status = status, .length = length, .addr = *from };
	memcpy(packet + 1, mad, length);
	pthread_mutex_lock(&lock);
	GROW(queue->packets, queue->capacity, queue->count + 1);
	queue->packets[queue->count++] = packet;
	queue->found_empty = false;
	pthread_mutex_unlock(&lock);
}

void fake_umad_wait_until_read(int file)
{
	pthread_mutex_lock(&lock);
	while (!queues[file].found_empty)
		pthread_cond_wait(&emptied, &lock);
	pthread_mutex_unlock(&lock);
}

static int fail(int cause, int result)
{
	errno = cause;
	return result;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	static struct umad_device_node nodes[FAKE_PORTS_MAX];
	struct umad_device_node *head = NULL;

	for (int i = 0; fake_umad.ports[i].device; i++) {
		if (head && !strcmp(head->ca_name, fake_umad.ports[i].device))
			continue;
		nodes[i] = (struct umad_device_node){ head, fake_umad.ports[i].device };
		head = &nodes[i];
	}
	return head;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
}

uint64_t sysfs_ports(const char *device)
{
	uint64_t ports = 0;

	for (const struct fake_port *port = fake_umad.ports; port->device; port++)
		ports |= (uint64_t)!strcmp(port->device, device) << port->number;
	return ports;
}

bool sysfs_read(const char *device, int number, const char *file, char text[SYSFS_TEXT_SIZE])
{
	const struct fake_port *port = fake_umad.ports;

	while (strcmp(port->device, device) != 0 || port->number != number)
		port++;
	fake_umad.sysfs_reads++;
	if (!strcmp(file, "gids/0"))
		snprintf(text, SYSFS_TEXT_SIZE, "fe80:0000:0000:0000:%04x:%04x:%04x:%04x",
			 (uint16_t)(port->guid >> 48), (uint16_t)(port->guid >> 32),
			 (uint16_t)(port->guid >> 16), (uint16_t)port->guid);
	else if (!strcmp(file, "link_layer"))
		snprintf(text, SYSFS_TEXT_SIZE, port->ethernet ? "Ethernet" : "InfiniBand");
	else if (!strcmp(file, "cap_mask"))
		snprintf(text, SYSFS_TEXT_SIZE, "0x%08x", port->sm_disabled ? CAP_SM_DISABLED : 0);
	else if (!strcmp(file, "phys_state"))
		snprintf(text, SYSFS_TEXT_SIZE, port->link ? "5: LinkUp" : "2: Polling");
	else
		snprintf(text, SYSFS_TEXT_SIZE, port->link ? "2: INIT" : "1: DOWN");
	return true;
}

#ifdef HAVE_UMAD_GET_SMI_GSI_PAIR_BY_CA_NAME
int umad_get_smi_gsi_pair_by_ca_name(const char *devname, uint8_t portnum, struct umad_ca_pair *ca,
				     unsigned enforce_smi)
{
	return fail(ENODEV, -ENODEV);
}
#endif

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	if (!fake_umad.issm_path)
		return -EINVAL;
	snprintf(path, max, "%s", fake_umad.issm_path);
	return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
	if (fake_umad.open_errno)
		return fail(fake_umad.open_errno, -EIO);
	assert(fake_umad.open_count < FAKE_FILES_MAX);
	for (const struct fake_port *port = fake_umad.ports; port->device; port++)
		if (!strcmp(port->device, ca_name) && port->number == portnum) {
			fake_umad.opened[fake_umad.open_count] = port->device;
			return fake_umad.open_count++;
		}
	return fail(ENOENT, -EINVAL);
}

int umad_close_port(int portid)
{
	fake_umad.close_count++;
	return 0;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	if (fake_umad.register_errno)
		return fail(fake_umad.register_errno, -EPERM);
	assert(fake_umad.agent_count < FAKE_AGENTS_MAX);
	fake_umad.agents[fake_umad.agent_count] =
		(struct fake_agent){ portid, mgmt_class, mgmt_version, rmpp_version,
				     method_mask ? method_mask[0] : 0 };
	return fake_umad.agent_count++;
}

int umad_unregister(int portid, int agentid)
{
	fake_umad.agent_count--;
	return 0;
}

void *umad_get_mad(void *umad)
{
	return (ib_user_mad_t *)umad + 1;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	if (fake_umad.send_errno)
		return fail(fake_umad.send_errno, -EIO);
	assert(length <= FAKE_SENT_MAX);
	fake_umad.sent_file = portid;
	fake_umad.sent_agent = agentid;
	fake_umad.sent_length = length;
	fake_umad.sent_timeout_ms = timeout_ms;
	fake_umad.sent_retries = retries;
	fake_umad.sent_address = ((ib_user_mad_t *)umad)->addr;
	memcpy(fake_umad.sent, umad_get_mad(umad), length);
	return 0;
}

static int take(struct queue *queue, void *umad, int *length)
{
	const ib_user_mad_t *packet;
	int room = *length;

	if (queue->next == queue->count) {
		queue->found_empty = true;
		pthread_cond_broadcast(&emptied);
		*length = -1; /* The library leaves rubbish here. */
		return fake_umad.read_errno ? -fake_umad.read_errno : -EAGAIN;
	}
	packet = queue->packets[queue->next];
	*length = (int)packet->length;
	if (*length > room)
		return -ENOSPC;
	memcpy(umad, packet, sizeof(*packet) + packet->length);
	queue->next++;
	return 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int rc;

	pthread_mutex_lock(&lock);
	rc = take(&queues[portid], umad, length);
	pthread_mutex_unlock(&lock);
	return rc;
}

int umad_poll(int portid, int timeout_ms)
{
	usleep(500);
	return -ETIMEDOUT;
}
