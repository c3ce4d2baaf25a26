/*
 * Runs in place of a subnet manager and returns each SA request as its response, which measures how
 * many requests a simulator can carry. Prints a line when ready, and runs until it is killed.
 */
#include <err.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_types.h>
#include <limits.h>
#include <stdio.h>

enum { MAD_BYTES = 256, METHOD_WORDS = 16 / sizeof(long) };

/* ibsim delivers requests only to the program that has the port's issm device open. */
static void claim_issm(int fd)
{
	char path[PATH_MAX];

	/* Setting IsSM sends a trap, and ibsim's library crashes if no agent takes that class. */
	if (umad_register(fd, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL) < 0)
		errx(1, "cannot register for traps");
	if (umad_get_issm_path(NULL, 0, path, sizeof(path)) < 0 || open(path, O_RDWR) < 0)
		err(1, "cannot open the port's issm device");
}

static void echo_one(int fd, int agent)
{
	_Alignas(uint64_t) uint8_t umad[sizeof(struct ib_user_mad) + MAD_BYTES];
	struct umad_hdr *header = umad_get_mad(umad);
	int length = MAD_BYTES;

	if (umad_recv(fd, umad, &length, -1) < 0)
		err(1, "cannot receive");
	if (header->mgmt_class != UMAD_CLASS_SUBN_ADM)
		return;
	header->method = UMAD_METHOD_GET_RESP;
	umad_get_mad_addr(umad)->qkey = htobe32(UMAD_QKEY);
	if (umad_send(fd, agent, umad, MAD_BYTES, 0, 0) < 0)
		err(1, "cannot send");
}

int main(void)
{
	long methods[METHOD_WORDS] = { 1L << UMAD_METHOD_GET };
	int fd = umad_open_port(NULL, 0);

	if (fd < 0)
		errx(1, "cannot open a port");
	int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, methods);

	if (agent < 0)
		errx(1, "cannot register the SA class");
	claim_issm(fd);
	puts("ready");
	fflush(stdout);
	for (;;)
		echo_one(fd, agent);
}
