/*
 * sa_rate TOPOLOGY ENGINE SECONDS: prints the PathRecords a second that the SA serves on one core,
 * with no port or simulator in the way. Random hosts ask for paths to random hosts as IPoIB does.
 * Making each request and checking its answer are part of the time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "fabric/topology/topology.h"
#include "mad/encoding.h"
#include "mad/sa_records.h"
#include "routing/lids/lid_assignment.h"
#include "routing/router.h"
#include "sa/sa.h"
#include "util/alloc.h"
#include "util/rng.h"

/* The requests between two calls of sa_run(), like one batch from weftd's umad reader. */
enum { BATCH = 64 };
/* Offsets in a PathRecord, written out so that a mistake in the SA's own table would show. */
enum { DGID = 8, SGID = 24, DLID = 40, SLID = 42, NUMB_PATH = 49, PKEY = 50, MTU = 54, RATE = 55 };
enum { REVERSIBLE = 0x80, CODE_MASK = 0x3f, DEFAULT_PKEY = 0xffff };

struct host {
	uint64_t guid;
	uint32_t lid, rate_mbps;
};

struct driver {
	struct sm_io io;
	struct sa *sa;
	struct host *hosts;
	uint32_t host_count;
	struct rng rng;
	const struct host *from, *to; /* The two ends of the path that is being asked for. */
	uint64_t answers;
};

static uint64_t now_us(struct sm_io *io)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return SECONDS(now.tv_sec) + now.tv_nsec / 1000;
}

static bool is_right(const uint8_t *path, const struct host *from, const struct host *to)
{
	uint32_t rate_mbps = rate_from_code(path[RATE] & CODE_MASK);

	return get16(path + SLID) == from->lid && get64(path + SGID + 8) == from->guid &&
	       get16(path + DLID) == to->lid && get64(path + DGID + 8) == to->guid &&
	       get16(path + PKEY) == DEFAULT_PKEY && path[NUMB_PATH] & REVERSIBLE &&
	       mtu_from_code(path[MTU] & CODE_MASK) && rate_mbps && rate_mbps <= from->rate_mbps &&
	       rate_mbps <= to->rate_mbps;
}

static int take_answer(struct sm_io *io, const struct mad_packet *packet)
{
	struct driver *driver = CONTAINER_OF(io, struct driver, io);
	const uint8_t *mad = packet->bytes;

	if (packet->length != MAD_SIZE || packet->address.lid != driver->from->lid ||
	    mad[MAD_METHOD] != UMAD_METHOD_GET_RESP || get16(mad + MAD_STATUS) ||
	    get64(mad + MAD_TID) != driver->answers ||
	    !is_right(mad + SA_DATA, driver->from, driver->to))
		errx(1, "a wrong path from LID %u to LID %u", driver->from->lid, driver->to->lid);
	driver->answers++;
	return 0;
}

static void ask(struct driver *driver)
{
	uint8_t mad[MAD_SIZE] = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				  UMAD_METHOD_GET };
	uint8_t *path = mad + SA_DATA;
	uint64_t tid = driver->answers;

	driver->from = &driver->hosts[rng_below(&driver->rng, driver->host_count)];
	driver->to = &driver->hosts[rng_below(&driver->rng, driver->host_count)];
	put64(mad + MAD_TID, tid);
	put16(mad + MAD_ATTRIBUTE, UMAD_SA_ATTR_PATH_REC);
	put64(mad + SA_COMPONENT_MASK, COMPONENT(PATH_DGID) | COMPONENT(PATH_SGID) |
					       COMPONENT(PATH_TRAFFIC_CLASS) |
					       COMPONENT(PATH_NUMB_PATH) | COMPONENT(PATH_PKEY));
	gid_put(path + SGID, LINK_LOCAL_PREFIX, driver->from->guid);
	gid_put(path + DGID, LINK_LOCAL_PREFIX, driver->to->guid);
	path[NUMB_PATH] = 1;
	put16(path + PKEY, DEFAULT_PKEY);
	sa_receive(driver->sa,
		   &(struct mad_packet){ .address = { .lid = driver->from->lid, .qpn = 1 },
					 .bytes = mad,
					 .length = MAD_SIZE });
	if (driver->answers == tid)
		errx(1, "no path from LID %u to LID %u", driver->from->lid, driver->to->lid);
}

static double measure(struct driver *driver, double limit_s)
{
	uint64_t start_us = now_us(&driver->io);
	double elapsed_s;

	do {
		for (unsigned i = 0; i < BATCH; i++)
			ask(driver);
		sa_run(driver->sa);
		elapsed_s = (double)(now_us(&driver->io) - start_us) / SECONDS(1);
	} while (elapsed_s < limit_s);
	return (double)driver->answers / elapsed_s;
}

/* Assigns LIDs and routes, and returns the view that a sweep would publish. */
static struct view *bring_up(const char *path, const char *engine)
{
	struct error error;
	struct guid2lid guid2lid = { 0 };
	struct fabric *fabric = topology_read(path, &error);

	if (!fabric)
		errx(1, "%s", error.text);
	if (lids_assign(fabric, &guid2lid, 0))
		errx(1, "%s has too many ports to number", path);
	guid2lid_release(&guid2lid);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer != NO_INDEX)
			fabric->ports[port].state = PORT_ACTIVE;

	struct plan *plan =
		router_plan(&(struct route_request){ .fabric = fabric, .engine = engine }, &error);

	if (!plan)
		errx(1, "%s", error.text);

	struct view *view = view_create(fabric, plan);

	plan_put(plan);
	return view;
}

static void list_hosts(struct driver *driver, const struct fabric *fabric)
{
	driver->hosts = xcalloc(fabric->port_count, sizeof(*driver->hosts));
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];

		if (port->number && fabric_is_live_end_port(fabric, i))
			driver->hosts[driver->host_count++] =
				(struct host){ fabric_guid_of(fabric, i), fabric_lid_of(fabric, i),
					       port_rate_mbps(port) };
	}
	if (!driver->host_count)
		errx(1, "the fabric has no host");
}

static bool no_pkeys(const struct attr_cache *cache, uint32_t end_port, struct cached_pkeys *table)
{
	return false;
}

static double run(const struct config *config, struct view *view, double limit_s)
{
	struct driver driver = { .io = { .now_us = now_us, .send = take_answer } };
	struct groups *groups = groups_create();
	struct aliases aliases = { 0 };
	struct problems problems = { 0 };
	const struct attr_cache attr_cache = { .pkeys = no_pkeys };

	list_hosts(&driver, view->fabric);
	driver.sa = sa_create(&(struct sa_context){
		.io = &driver.io,
		.config = config,
		.policy = config->policy,
		.groups = groups,
		.aliases = &aliases,
		.attr_cache = &attr_cache,
		.problems = &problems,
	});
	sa_publish(driver.sa, view);

	double rate = measure(&driver, limit_s);

	sa_destroy(driver.sa);
	problems_release(&problems);
	aliases_release(&aliases);
	groups_destroy(groups);
	free(driver.hosts);
	return rate;
}

int main(int argc, char **argv)
{
	double limit_s = argc == 4 ? strtod(argv[3], NULL) : 0;
	struct error error;

	if (limit_s <= 0)
		errx(2, "usage: sa_rate TOPOLOGY ENGINE SECONDS");

	struct config *config =
		config_load(&(struct config_source){ .engines = router_engine_names() }, &error);

	if (!config)
		errx(1, "%s", error.text);

	struct view *view = bring_up(argv[1], argv[2]);

	printf("%.0f\n", run(config, view, limit_s));
	view_put(view);
	config_destroy(config);
	return 0;
}
