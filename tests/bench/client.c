/*
 * The benchmark's MAD client, which shares no code with either subnet manager. It keeps WINDOW
 * requests outstanding, and reads the list of ports from its standard input.
 *   client check           fails unless every port is Active, and every host answers at its LID
 *   client smps SECONDS    prints the PortInfo Gets a second that the fabric serves
 *   client paths SECONDS   prints the PathRecords a second that the manager serves
 *   client echoes SECONDS  the same for echo.c in the manager's place, whose answers are empty
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WINDOW = 64, TIMEOUT_MS = 5000, MAD_BYTES = 256, MAX_PORTS = 1 << 19, LIDS = 1 << 16 };
/* Offsets in PortInfo, NodeInfo and PathRecord, and values for them. */
enum { PORT_LID = 16, PORT_SM_LID = 18, PORT_STATE = 32, NODE_PORT_GUID = 20 };
enum { PATH_DGID = 8, PATH_SGID = 24, PATH_DLID = 40, PATH_SLID = 42, PATH_NUMB_PATH = 49 };
enum {
	PATH_PKEY = 50,
	ACTIVE = 4,
	PERMISSIVE = 0xffff,
	LINK_LOCAL = 0xfe80,
	DEFAULT_PKEY = 0xffff
};
/* The ComponentMask of IPoIB's PathRecord query: DGID, SGID, TClass, NumbPath and P_Key. */
enum { AS_IPOIB_ASKS = 1 << 2 | 1 << 3 | 1 << 10 | 1 << 12 | 1 << 13 };

/* The input's format, which topology.py writes. The GUID is 0 for a switch's port. */
static struct port {
	uint64_t guid;
	uint8_t number, hops, path[70];
} ports[MAX_PORTS];

static struct host {
	uint64_t guid;
	uint16_t lid;
} hosts[MAX_PORTS];

static uint32_t port_count, host_count;
static uint16_t sm_lid;

/*
 * One kind of request. `ask` fills in the nth request and returns its DLID. `check` ends the
 * program if the response is wrong.
 */
struct job {
	uint8_t class, version;
	uint16_t attribute;
	uint16_t (*ask)(void *mad, uint32_t n);
	void (*check)(const void *mad, uint32_t n);
};

static uint16_t get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static uint16_t ask_port(void *mad, uint32_t n)
{
	const struct port *port = &ports[n % port_count];
	struct umad_smp *smp = mad;

	smp->attr_mod = htobe32(port->number);
	smp->hop_cnt = port->hops;
	smp->dr_slid = smp->dr_dlid = PERMISSIVE;
	memcpy(smp->initial_path, port->path, sizeof(smp->initial_path));
	return PERMISSIVE;
}

static void check_port(const void *mad, uint32_t n)
{
	const uint8_t *info = ((const struct umad_smp *)mad)->data;
	uint16_t lid = get16(info + PORT_LID);
	static bool taken[LIDS];

	if ((info[PORT_STATE] & 0xf) != ACTIVE)
		errx(1, "a port %u, %u hops away, is not Active", ports[n].number, ports[n].hops);
	if (!ports[n].guid)
		return;
	if (!lid || taken[lid])
		errx(1, "port %#" PRIx64 " has the bad or shared LID %u", ports[n].guid, lid);
	taken[lid] = true;
	sm_lid = get16(info + PORT_SM_LID);
	hosts[host_count++] = (struct host){ ports[n].guid, lid };
}

static uint16_t ask_host(void *mad, uint32_t n)
{
	return hosts[n].lid;
}

static void check_host(const void *mad, uint32_t n)
{
	uint64_t guid;

	memcpy(&guid, ((const struct umad_smp *)mad)->data + NODE_PORT_GUID, sizeof(guid));
	if (be64toh(guid) != hosts[n].guid)
		errx(1, "LID %u leads to the wrong port", hosts[n].lid);
}

static const struct host *source(uint32_t n)
{
	return &hosts[n % host_count];
}

/* A prime stride spreads the pairs over the fabric. */
static const struct host *destination(uint32_t n)
{
	return &hosts[(n * UINT64_C(7919) + n / host_count + 1) % host_count];
}

static void put_gid(uint8_t *at, const struct host *host)
{
	uint64_t guid = htobe64(host->guid);

	put16(at, LINK_LOCAL);
	memcpy(at + sizeof(guid), &guid, sizeof(guid));
}

/* Asks by GID, as hosts do. A query by LID would be unfair to OpenSM, which searches all ports. */
static uint16_t ask_path(void *mad, uint32_t n)
{
	struct umad_sa_packet *query = mad;

	query->comp_mask = htobe64(AS_IPOIB_ASKS);
	put_gid(query->data + PATH_SGID, source(n));
	put_gid(query->data + PATH_DGID, destination(n));
	query->data[PATH_NUMB_PATH] = 1;
	put16(query->data + PATH_PKEY, DEFAULT_PKEY);
	return sm_lid;
}

static void check_path(const void *mad, uint32_t n)
{
	const uint8_t *path = ((const struct umad_sa_packet *)mad)->data;

	if (get16(path + PATH_DLID) != destination(n)->lid ||
	    get16(path + PATH_SLID) != source(n)->lid)
		errx(1, "the path to LID %u has other LIDs", destination(n)->lid);
}

union message {
	uint64_t alignment;
	uint8_t bytes[sizeof(struct ib_user_mad) + MAD_BYTES];
};

static void send_one(int fd, int agent, const struct job *job, uint32_t n)
{
	union message message = { .bytes = { 0 } };
	struct umad_hdr *header = umad_get_mad(&message);
	bool sa = job->class == UMAD_CLASS_SUBN_ADM;

	*header = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
				     .mgmt_class = job->class,
				     .class_version = job->version,
				     .method = UMAD_METHOD_GET,
				     .tid = htobe64(n + 1),
				     .attr_id = htobe16(job->attribute) };
	umad_set_addr(&message, job->ask(header, n), sa, 0, sa ? UMAD_QKEY : 0);
	if (umad_send(fd, agent, &message, MAD_BYTES, TIMEOUT_MS, 0) < 0)
		err(1, "cannot send");
}

static void receive_one(int fd, const struct job *job, uint32_t sent)
{
	union message message = { .bytes = { 0 } };
	const struct umad_hdr *header = umad_get_mad(&message);
	int length = MAD_BYTES;

	if (umad_recv(fd, &message, &length, 2 * TIMEOUT_MS) < 0 || umad_status(&message))
		errx(1, "no answer for attribute %#x", job->attribute);
	uint32_t n = be64toh(header->tid) - 1;
	unsigned status = be16toh(header->status) & ~UMAD_SMP_DIRECTION;

	if (status || n >= sent)
		errx(1, "bad answer for attribute %#x, with status %#x", job->attribute, status);
	if (job->check)
		job->check(header, n);
}

/* Sends `count` requests, or as many as fit in `limit_s`. Returns the responses per second. */
static double pipeline(int fd, const struct job *job, uint32_t count, double limit_s)
{
	int agent = umad_register(fd, job->class, job->version, 0, NULL);
	uint32_t sent = 0, answered = 0;
	double start = seconds();

	if (agent < 0)
		errx(1, "cannot register class %#x", job->class);
	while (answered < count) {
		while (sent < count && sent - answered < WINDOW)
			send_one(fd, agent, job, sent++);
		receive_one(fd, job, sent);
		answered++;
		if (limit_s > 0 && seconds() - start > limit_s)
			count = sent;
	}
	return answered / (seconds() - start);
}

static void find_hosts(int fd)
{
	const struct job job = { UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_SM_ATTR_PORT_INFO,
				 ask_port, check_port };

	pipeline(fd, &job, port_count, 0);
	if (!host_count)
		errx(2, "the input lists no host");
}

static void check_fabric(int fd)
{
	const struct job job = { UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_SM_ATTR_NODE_INFO, ask_host,
				 check_host };

	find_hosts(fd);
	pipeline(fd, &job, host_count, 0);
}

static double measure(int fd, const char *what, double limit_s)
{
	const struct job smps = { UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_SM_ATTR_PORT_INFO,
				  ask_port, NULL };
	struct job paths = { UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_SA_ATTR_PATH_REC,
			     ask_path, NULL };

	if (strcmp(what, "smps") == 0)
		return pipeline(fd, &smps, UINT32_MAX, limit_s);
	if (strcmp(what, "echoes") != 0)
		paths.check = check_path;
	find_hosts(fd);
	return pipeline(fd, &paths, UINT32_MAX, limit_s);
}

/* Drains the responses after a failure: ibsim's library hangs if one arrives during exit(). */
static void await_replies(int status, void *fd)
{
	enum { QUIET_MS = 200 };
	union message message;
	int length = MAD_BYTES;

	while (status && umad_recv(*(int *)fd, &message, &length, QUIET_MS) >= 0)
		length = MAD_BYTES;
}

int main(int argc, char **argv)
{
	bool checks = argc == 2 && strcmp(argv[1], "check") == 0;
	double limit_s = argc == 3 ? strtod(argv[2], NULL) : 0;

	if (!checks && limit_s <= 0)
		errx(2, "usage: client check | smps|paths|echoes SECONDS < PORTS");
	port_count = fread(ports, sizeof(*ports), MAX_PORTS, stdin);
	if (!port_count || port_count == MAX_PORTS)
		errx(2, "the input must list from 1 to %d ports", MAX_PORTS - 1);
	static int fd;

	fd = umad_open_port(NULL, 0);
	if (fd < 0)
		errx(1, "cannot open a port");
	on_exit(await_replies, &fd);
	if (checks)
		check_fabric(fd);
	else
		printf("%.0f\n", measure(fd, argv[1], limit_s));
	umad_close_port(fd);
	return 0;
}
