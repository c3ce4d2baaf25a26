/*
 * Preloaded into a subnet manager, this counts and times the SMPs that it hands to libibumad.
 * The counters lie in the file that WEFT_BENCH_TAP names, where managers.py reads them.
 */
#include <dlfcn.h>
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The benchmark zeroes these counters between its steps, while the manager is idle. */
struct smp_counts {
	_Atomic uint64_t gets, sets, table_sets, gets_to_last_set;
	_Atomic uint64_t first_table_ns, last_table_ns, last_set_ns;
	/* These stop at the first Set of an LFT block, and ignore SMPs for the local port. */
	_Atomic uint64_t last_node_info_ns, last_get_ns, last_smp_ns, longest_pause_ns;
};

static struct smp_counts *counts;
static __typeof__(umad_send) *real_send;

static void attach(void)
{
	const char *path = getenv("WEFT_BENCH_TAP");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (fd < 0)
		err(1, "cannot open the file in WEFT_BENCH_TAP");
	counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (counts == MAP_FAILED)
		err(1, "cannot map %s", path);
	close(fd);
	real_send = dlsym(RTLD_NEXT, "umad_send");
	if (!real_send)
		errx(1, "the program does not use libibumad");
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void mark_phase(const struct umad_smp *smp)
{
	uint64_t last_ns = counts->last_smp_ns, ns = now_ns();

	if (last_ns && ns - last_ns > counts->longest_pause_ns)
		counts->longest_pause_ns = ns - last_ns;
	counts->last_smp_ns = ns;
	if (smp->method != UMAD_METHOD_GET)
		return;
	counts->last_get_ns = ns;
	if (be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO)
		counts->last_node_info_ns = ns;
}

static void count_set(const struct umad_smp *smp)
{
	uint64_t ns = now_ns();

	counts->last_set_ns = ns;
	counts->gets_to_last_set = counts->gets;
	counts->sets++;
	if (be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT)
		return;
	counts->last_table_ns = ns;
	if (!counts->table_sets++)
		counts->first_table_ns = ns;
}

static void count(const struct umad_smp *smp)
{
	bool directed = smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

	if ((!directed && smp->mgmt_class != UMAD_CLASS_SUBN_LID_ROUTED) ||
	    (smp->method != UMAD_METHOD_GET && smp->method != UMAD_METHOD_SET))
		return;
	/* weftd polls its own port all the time, so those SMPs do not show where a phase ends. */
	if (!counts->table_sets && (!directed || smp->hop_cnt))
		mark_phase(smp);
	if (smp->method == UMAD_METHOD_GET)
		counts->gets++;
	else
		count_set(smp);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	count(umad_get_mad(umad));
	return real_send(portid, agentid, umad, length, timeout_ms, retries);
}
