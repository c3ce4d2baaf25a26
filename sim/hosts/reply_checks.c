#include "sim/hosts/reply_checks.h"

#include <errno.h>

#include "fabric/names.h"
#include "mad/encoding.h"
#include "sim/forwarding.h"
#include "sim/kernel/kernel.h"

/* A request's record and the response's record. */
struct exchange {
	const struct sa_layout *layout;
	const uint8_t *asked, *answer;
	struct error *err;
};

static uint32_t answered(const struct exchange *exchange, unsigned field)
{
	return sa_field_get(exchange->layout, exchange->answer, field);
}

static int check_repeated(const struct exchange *exchange, unsigned field)
{
	const struct sa_field *about = &exchange->layout->fields[field];
	unsigned at = sa_field_at(exchange->layout, field);

	if (about->width == 8 * GID_SIZE)
		return memcmp(exchange->asked + at, exchange->answer + at, GID_SIZE) != 0
			       ? error_set(exchange->err, -EINVAL,
					   "the %s is not the one asked for", about->name)
			       : 0;

	uint32_t asked = sa_field_get(exchange->layout, exchange->asked, field);
	uint32_t compared = about->kind == SA_FIELD_PKEY ? SIM_PKEY_PARTITION : UINT32_MAX;

	if ((asked ^ answered(exchange, field)) & compared)
		return error_set(exchange->err, -EINVAL, "%s 0x%x, where 0x%x was asked for",
				 about->name, answered(exchange, field), asked);
	return 0;
}

/* In a response, the selectors of MTU, rate and packet lifetime must all be "exactly". */
static int check_selectors(const struct exchange *exchange)
{
	for (unsigned field = 1; field < exchange->layout->field_count; field++) {
		const struct sa_field *about = &exchange->layout->fields[field];

		if (about->kind >= SA_FIELD_MTU &&
		    answered(exchange, field - 1) != UMAD_SA_SELECTOR_EXACTLY)
			return error_set(exchange->err, -EINVAL,
					 "the selector of the %s is %u, and not \"exactly\"",
					 about->name, answered(exchange, field - 1));
	}
	return 0;
}

static int check_link(const struct sim *sim, uint32_t port, unsigned mtu_code, unsigned rate_code,
		      struct error *err)
{
	const struct fabric *fabric = sim_fabric(sim);
	const struct port *link = &fabric->ports[port];
	unsigned mtu = mtu_from_code(mtu_code), rate = rate_from_code(rate_code);

	if (!mtu || mtu > link->mtu)
		return error_set(err, -EINVAL, "MTU code %u, where %s carries %u bytes", mtu_code,
				 port_label(fabric, port).text, link->mtu);
	if (!rate || rate > port_rate_mbps(link))
		return error_set(err, -EINVAL, "rate code %u, where %s carries %u Mb/s", rate_code,
				 port_label(fabric, port).text, port_rate_mbps(link));
	return 0;
}

int host_check_join(const struct sim *sim, uint32_t port, const uint8_t *asked, uint64_t mask,
		    const uint8_t *answer, struct error *err)
{
	struct exchange exchange = { &mcmember_layout, asked, answer, err };
	unsigned wanted = sa_field_get(&mcmember_layout, asked, MCMEMBER_JOIN_STATE);

	if (!host_is_mlid(answered(&exchange, MCMEMBER_MLID)))
		return error_set(err, -EINVAL, "MLID 0x%x is no multicast LID",
				 answered(&exchange, MCMEMBER_MLID));
	if (wanted & ~answered(&exchange, MCMEMBER_JOIN_STATE))
		return error_set(err, -EINVAL, "JoinState %u lacks %u",
				 answered(&exchange, MCMEMBER_JOIN_STATE), wanted);
	for (unsigned field = 0; field < MCMEMBER_JOIN_STATE; field++)
		if (mask & COMPONENT(field) && check_repeated(&exchange, field))
			return -EINVAL;
	if (check_selectors(&exchange))
		return -EINVAL;
	return check_link(sim, port, answered(&exchange, MCMEMBER_MTU),
			  answered(&exchange, MCMEMBER_RATE), err);
}

/* If two ports have the same GUID, the SA may rightly answer with the LID of either. */
static bool has_duplicate_guid(const struct fabric *fabric, uint32_t port)
{
	for (uint32_t other = 0; other < fabric->port_count; other++)
		if (other != port && fabric_guid_of(fabric, other) == fabric_guid_of(fabric, port))
			return true;
	return false;
}

static int check_end(const struct sim *sim, const struct exchange *exchange, uint32_t port,
		     unsigned lid_field, bool loopback)
{
	const struct fabric *fabric = sim_fabric(sim);
	unsigned lid = answered(exchange, lid_field);

	if (!sim_owns_lid(sim, port, lid))
		return has_duplicate_guid(fabric, port)
			       ? 0
			       : error_set(exchange->err, -EINVAL, "%s %u, where %s has LID %u",
					   path_layout.fields[lid_field].name, lid,
					   port_label(fabric, port).text,
					   fabric_lid_of(fabric, port));
	return loopback ? 0
			: check_link(sim, port, answered(exchange, PATH_MTU),
				     answered(exchange, PATH_RATE), exchange->err);
}

int host_check_path(const struct sim *sim, uint32_t port, uint32_t peer, const uint8_t *asked,
		    const uint8_t *answer, struct error *err)
{
	struct exchange exchange = { &path_layout, asked, answer, err };

	if (check_repeated(&exchange, PATH_DGID) || check_repeated(&exchange, PATH_SGID) ||
	    check_repeated(&exchange, PATH_PKEY) || check_selectors(&exchange))
		return -EINVAL;
	/* Linux adds a GRH to a path whose HopLimit is not 0 (core/sa_query.c). */
	if (answered(&exchange, PATH_HOP_LIMIT))
		return error_set(err, -EINVAL, "HopLimit %u within the subnet",
				 answered(&exchange, PATH_HOP_LIMIT));
	return check_end(sim, &exchange, port, PATH_SLID, port == peer)
		       ?: check_end(sim, &exchange, peer, PATH_DLID, port == peer);
}
