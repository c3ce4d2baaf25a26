#include "mad/umad/umad_select.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mad/capabilities.h"
#include "mad/umad/sysfs.h"
#include "mad/wire.h"
#include "util/alloc.h"

enum { SYSFS_LINK_UP = 5, SYSFS_INIT = 2, SYSFS_ACTIVE = 4 };

struct candidate {
	struct device_port at;
	uint64_t guid, prefix;
	bool infiniband, sm_disabled, has_link, is_sm;
};

struct candidates {
	struct candidate *list;
	size_t count, capacity;
};

/* Reads the number that a file starts with, such as "4: ACTIVE" or "0x12". 0 on failure. */
static unsigned long read_number(const struct device_port *at, const char *file)
{
	char text[SYSFS_TEXT_SIZE];

	sysfs_read(at->device, at->number, file, text);
	return strtoul(text, NULL, 0);
}

static void read_gid(struct candidate *port)
{
	char text[SYSFS_TEXT_SIZE];
	uint8_t gid[sizeof(struct in6_addr)];

	sysfs_read(port->at.device, port->at.number, "gids/0", text);
	if (inet_pton(AF_INET6, text, gid) != 1)
		return;
	port->prefix = get64(gid);
	port->guid = get64(gid + 8);
}

static void add_port(struct candidates *all, const char *device, int number)
{
	char link_layer[SYSFS_TEXT_SIZE];
	struct candidate *port;

	GROW(all->list, all->capacity, all->count + 1);
	port = &all->list[all->count++];
	*port = (struct candidate){ .at.number = number };
	snprintf(port->at.device, sizeof(port->at.device), "%s", device);
	read_gid(port);
	/* Old kernels and ibsim have no such file. */
	port->infiniband = !sysfs_read(device, number, "link_layer", link_layer) ||
			   !strcmp(link_layer, "InfiniBand");
	if (!port->infiniband)
		return;

	unsigned long capabilities = read_number(&port->at, "cap_mask");

	port->sm_disabled = capabilities & CAP_SM_DISABLED;
	port->is_sm = capabilities & CAP_IS_SM;
	/* Port 0 of a switch has no cable, and its physical state means nothing. */
	port->has_link = !number || read_number(&port->at, "phys_state") == SYSFS_LINK_UP;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = strverscmp(a->at.device, b->at.device);

	return order ? order : a->at.number - b->at.number;
}

/* In natural order: mlx5_2 comes before mlx5_10. */
static struct candidates list_ports(void)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	struct candidates all = { 0 };

	for (const struct umad_device_node *device = devices; device; device = device->next) {
		uint64_t ports = sysfs_ports(device->ca_name);

		for (int number = 0; number <= SYSFS_MAX_PORT; number++)
			if (ports >> number & 1)
				add_port(&all, device->ca_name, number);
	}
	umad_free_ca_device_list(devices);
	if (all.count)
		qsort(all.list, all.count, sizeof(*all.list), compare_candidates);
	return all;
}

static bool matches(const struct port_wish *wish, const struct candidate *port)
{
	const char *colon = strchr(wish->name, ':');
	size_t length = colon ? (size_t)(colon - wish->name) : strlen(wish->name);

	if (wish->guid && wish->guid != port->guid)
		return false;
	if (!length)
		return true;
	if (strlen(port->at.device) != length || memcmp(port->at.device, wish->name, length) != 0)
		return false;
	return !colon || strtol(colon + 1, NULL, 10) == port->at.number;
}

/* The two devices of a multi-plane adapter share a port GUID; the one with QP1 is SM-disabled. */
static const struct candidate *find_half(const struct candidates *all, uint64_t guid,
					 bool sm_disabled)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->list[i].guid == guid && all->list[i].sm_disabled == sm_disabled &&
		    all->list[i].infiniband)
			return &all->list[i];
	return NULL;
}

static const struct candidate *find_smi(const struct candidates *all, const struct candidate *port)
{
	return port->sm_disabled ? find_half(all, port->guid, false) : port;
}

static struct device_port find_gsi(const struct candidates *all, const struct candidate *smi)
{
	const struct candidate *gsi;

#ifdef HAVE_UMAD_GET_SMI_GSI_PAIR_BY_CA_NAME
	struct umad_ca_pair pair = { 0 };

	/* The pair's port number is that of an SMI port with a link, so only its name is used. */
	if (!umad_get_smi_gsi_pair_by_ca_name(smi->at.device, smi->at.number, &pair, 1) &&
	    strcmp(pair.gsi_name, smi->at.device) != 0)
		for (size_t i = 0; i < all->count; i++)
			if (all->list[i].guid == smi->guid &&
			    !strcmp(all->list[i].at.device, pair.gsi_name))
				return all->list[i].at;
#endif
	gsi = find_half(all, smi->guid, true);
	return gsi ? gsi->at : smi->at;
}

/* Why the port cannot be used, or NULL if it can. */
static const char *objection(const struct candidates *all, const struct candidate *port,
			     bool needs_link)
{
	if (!port->infiniband)
		return "is not InfiniBand";
	if (!port->guid)
		return "has no GUID";
	if (!find_smi(all, port))
		return "does not allow a subnet manager (a virtual function, or a multi-plane "
		       "adapter "
		       "before `rdma dev add NAME type SMI parent DEVICE`)";
	return needs_link && !port->has_link ? "has no link" : NULL;
}

static int explain(const struct candidates *all, const struct port_wish *wish, bool needs_link,
		   struct error *err)
{
	const char *separator = ": ";
	bool any_matches = false;

	if (!all->count)
		return error_set(err, -ENODEV, "this host has no InfiniBand device");
	for (size_t i = 0; i < all->count; i++)
		any_matches |= matches(wish, &all->list[i]);
	error_format(err, "no %sport%s%s", any_matches ? "usable " : "", *wish->name ? " " : "",
		     wish->name);
	if (wish->guid)
		error_format(err, "%s with GUID 0x%016" PRIx64, err->text, wish->guid);
	for (size_t i = 0; i < all->count; i++) {
		const struct candidate *port = &all->list[i];

		if (!any_matches)
			error_format(err, "%s%s%s:%d is 0x%016" PRIx64, err->text, separator,
				     port->at.device, port->at.number, port->guid);
		else if (matches(wish, port))
			error_format(err, "%s%s%s:%d %s", err->text, separator, port->at.device,
				     port->at.number, objection(all, port, needs_link));
		else
			continue;
		separator = ", ";
	}
	return -ENODEV;
}

static const struct candidate *first_usable(const struct candidates *all,
					    const struct port_wish *wish, bool needs_link)
{
	for (size_t i = 0; i < all->count; i++)
		if (matches(wish, &all->list[i]) && !objection(all, &all->list[i], needs_link))
			return find_smi(all, &all->list[i]);
	return NULL;
}

/* An SMI device has a port for each plane, and all these ports show the same GUID. */
static unsigned count_planes(const struct candidates *all, const struct candidate *smi)
{
	unsigned count = 0;

	for (size_t i = 0; i < all->count; i++)
		count += all->list[i].guid == smi->guid &&
			 !strcmp(all->list[i].at.device, smi->at.device);
	return count;
}

int port_check_planes(const struct port_choice *choice, struct error *err)
{
	if (choice->planes <= 1)
		return 0;
	return error_set(
		err, -ENODEV,
		"%s:%d is a multi-plane adapter with %u planes, which weft does not support",
		choice->gsi.device, choice->gsi.number, choice->planes);
}

int port_select(const struct port_wish *wish, struct port_choice *choice, struct error *err)
{
	struct candidates all = list_ports();
	bool needs_link = !wish->guid && !strchr(wish->name, ':');
	const struct candidate *smi = first_usable(&all, wish, needs_link);
	int rc = 0;

	if (smi)
		*choice = (struct port_choice){ smi->at, find_gsi(&all, smi), smi->guid,
						count_planes(&all, smi) };
	else
		rc = explain(&all, wish, needs_link, err);
	free(all.list);
	return rc;
}

/* A manager sets IsSM on only one of the devices and planes that share a GUID. */
static bool runs_manager(const struct candidates *all, uint64_t guid)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->list[i].guid == guid && all->list[i].is_sm)
			return true;
	return false;
}

/*
 * A port stays Active when its manager dies, so sysfs shows the loss only if the manager ran on the
 * port itself. MasterSMLID is then still the port's own LID, which a successor would have replaced.
 */
static bool is_unmanaged(const struct candidates *all, const struct candidate *port,
			 bool *was_master)
{
	if (port->sm_disabled || objection(all, port, true) || runs_manager(all, port->guid) ||
	    find_half(all, port->guid, false) != port)
		return false;

	unsigned long state = read_number(&port->at, "state");
	unsigned long lid = state == SYSFS_ACTIVE ? read_number(&port->at, "lid") : 0;

	*was_master = lid && read_number(&port->at, "sm_lid") == lid;
	return state == SYSFS_INIT || *was_master;
}

struct unmanaged_port *port_list_unmanaged(size_t *count)
{
	struct candidates all = list_ports();
	struct unmanaged_port *unmanaged = xcalloc(all.count, sizeof(*unmanaged));

	*count = 0;
	for (size_t i = 0; i < all.count; i++) {
		const struct candidate *port = &all.list[i];
		bool was_master;

		if (is_unmanaged(&all, port, &was_master))
			unmanaged[(*count)++] = (struct unmanaged_port){ find_gsi(&all, port),
									 port->guid, was_master };
	}
	free(all.list);
	return unmanaged;
}

struct active_port *port_list_active(size_t *count)
{
	struct candidates all = list_ports();
	struct active_port *active = xcalloc(all.count, sizeof(*active));

	*count = 0;
	for (const struct candidate *port = all.list; port < all.list + all.count; port++)
		if (!objection(&all, port, true) && find_half(&all, port->guid, false) == port &&
		    read_number(&port->at, "state") == SYSFS_ACTIVE)
			active[(*count)++] = (struct active_port){ find_gsi(&all, port), port->guid,
								   port->prefix,
								   runs_manager(&all, port->guid) };
	free(all.list);
	return active;
}
