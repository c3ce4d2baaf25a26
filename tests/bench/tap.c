/*
 * Preloaded into a subnet manager, this counts and times the SMPs that it hands to libibumad.
 * The counters lie in the file that WEFT_BENCH_TAP names, where contenders.py reads them.
 */
#include <dlfcn.h>
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The reader zeroes it between steps, while the manager is at rest. */
struct tally {
	_Atomic uint64_t gets, sets, table_sets, gets_to_last_set;
	_Atomic uint64_t first_set_ns, first_table_ns, last_table_ns, last_set_ns;
};

static struct tally *tally;
static __typeof__(umad_send) *real_send;

static void attach(void)
{
	const char *path = getenv("WEFT_BENCH_TAP");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (fd < 0)
		err(1, "cannot open the file in WEFT_BENCH_TAP");
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tally == MAP_FAILED)
		err(1, "cannot map %s", path);
	close(fd);
	real_send = dlsym(RTLD_NEXT, "umad_send");
	if (!real_send)
		errx(1, "the program does not use libibumad");
}

static void count_set(uint16_t attribute)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;

	tally->last_set_ns = ns;
	tally->gets_to_last_set = tally->gets;
	if (!tally->sets++)
		tally->first_set_ns = ns;
	if (attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	tally->last_table_ns = ns;
	if (!tally->table_sets++)
		tally->first_table_ns = ns;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct umad_hdr *header = umad_get_mad(umad);

	pthread_once(&once, attach);
	if (header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    header->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED) {
		if (header->method == UMAD_METHOD_GET)
			tally->gets++;
		else if (header->method == UMAD_METHOD_SET)
			count_set(be16toh(header->attr_id));
	}
	return real_send(portid, agentid, umad, length, timeout_ms, retries);
}
