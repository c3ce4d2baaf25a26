/* Chooses the local port that the manager uses, and finds the local ports that have no manager. */
#pragma once

#include <infiniband/umad.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/*
 * A port must match both members. If neither is given, the first InfiniBand port with a link is
 * chosen.
 */
struct port_wish {
	const char *name; /* DEVICE or DEVICE:NUMBER; "" for any. */
	uint64_t guid; /* 0 for any. */
};

struct device_port {
	char device[UMAD_CA_NAME_LEN];
	int number;
};

/* A multi-plane adapter has QP0 on one device and QP1 on another. Elsewhere the two are equal. */
struct port_choice {
	struct device_port smi, gsi;
	uint64_t guid;
	unsigned planes; /* The adapter's planes. `smi` reaches only one of them. */
};

/*
 * A port that is named exactly is chosen even without a link. Returns 0, or -ENODEV with what
 * is missing in `err`; that may change at any time.
 */
int port_select(const struct port_wish *wish, struct port_choice *choice, struct error *err);
/*
 * Returns -ENODEV for a multi-plane adapter, because managing one plane would leave the others
 * without routes. Otherwise returns 0.
 */
int port_check_planes(const struct port_choice *choice, struct error *err);

/* A port that has a link, and could run a manager, but that no manager looks after. */
struct unmanaged_port {
	struct device_port at; /* The device with QP1, which is the one that applications use. */
	uint64_t guid;
	/* The port is still Active from a manager that ran on it. Otherwise the port is in Init. */
	bool was_master;
};

/*
 * Reads sysfs, where most reads are a command to an adapter's firmware; any thread may call it.
 * The caller frees the list.
 */
struct unmanaged_port *port_list_unmanaged(size_t *count);

/* A port that is Active on some subnet, and is no virtual function. */
struct active_port {
	struct device_port at;
	uint64_t guid, subnet_prefix;
	bool runs_manager;
};

/* As port_list_unmanaged(), for the Active ports. */
struct active_port *port_list_active(size_t *count);
