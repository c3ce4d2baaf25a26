/*
 * Stands in for libibumad and the kernel behind it, with the errors that real ones give and
 * ibsim never does. A test that uses it gets these definitions instead of the library's.
 */
#pragma once

#include <infiniband/umad.h>
#include <stdbool.h>

enum { FAKE_PORTS_MAX = 8, FAKE_FILES_MAX = 4, FAKE_AGENTS_MAX = 8, FAKE_SENT_MAX = 1024 };

struct fake_port {
	const char *device; /* NULL ends the list. */
	int number;
	uint64_t guid;
	bool link, ethernet, sm_disabled;
};

struct fake_agent {
	int file, class, version, rmpp_version;
	long methods;
};

struct fake_umad {
	/* Set by the test. A device whose port is number 0 is a switch. */
	struct fake_port ports[FAKE_PORTS_MAX + 1];
	const char *issm_path; /* NULL if the module is not loaded. */
	int open_errno, register_errno, send_errno;
	_Atomic int read_errno;

	/* What the code under test did. Descriptors are indices of `opened`. */
	const char *opened[FAKE_FILES_MAX];
	int open_count, close_count, agent_count, sysfs_reads;
	struct fake_agent agents[FAKE_AGENTS_MAX];
	int sent_file, sent_length;
	ib_mad_addr_t sent_address;
	int sent_agent, sent_timeout_ms, sent_retries;
	uint8_t sent[FAKE_SENT_MAX];
};

extern struct fake_umad fake_umad;

/* No reader may be running. */
void fake_umad_reset(void);
/* Queues a MAD on a descriptor. */
void fake_umad_arrive(int file, const ib_mad_addr_t *from, int status, const void *mad, int length);
/* Blocks until the descriptor's reader has dealt with all that arrived, and asked for more. */
void fake_umad_wait_until_read(int file);
