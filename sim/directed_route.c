#include "sim/directed_route.h"

#include "mad/smp.h"

static const struct sim_step discard = { SIM_DISCARD, 0 }, take = { SIM_TAKE, 0 };

static bool is_returning(const uint8_t *mad)
{
	return get16(mad + MAD_STATUS) & UMAD_SMP_DIRECTION;
}

bool sim_directed_starts_by_lid(const uint8_t *mad)
{
	return get16(mad + (is_returning(mad) ? SMP_DR_DLID : SMP_DR_SLID)) != PERMISSIVE_LID;
}

/*
 * Only a switch forwards an SMP (IBA C14-9:2, C14-13:2). Any other node can only send its own SMPs,
 * and the first hop must be the sending port (C14-9:1, C14-13:1).
 */
static struct sim_step out_of(const struct node *node, unsigned exit, unsigned number,
			      bool starts_here)
{
	bool valid = node->type == NODE_SWITCH ? exit && exit <= node->port_count
					       : starts_here && exit == number;

	return valid ? (struct sim_step){ SIM_OUT_OF_PORT, exit } : discard;
}

static struct sim_step end_of_directed_part(const struct node *node, uint16_t lid)
{
	if (lid == PERMISSIVE_LID)
		return take;
	return node->type == NODE_SWITCH ? (struct sim_step){ SIM_ON_TO_LID, lid } : discard;
}

static struct sim_step step_out(uint8_t *mad, const struct node *node, unsigned number,
				enum sim_entry entry)
{
	unsigned pointer = mad[SMP_HOP_POINTER], count = mad[SMP_HOP_COUNT];

	if (pointer > count)
		return pointer == count + 1 ? take : discard;
	if (pointer && entry != SIM_FROM_HERE)
		mad[SMP_RETURN_PATH + pointer] = number;
	mad[SMP_HOP_POINTER]++;
	if (pointer == count)
		return end_of_directed_part(node, get16(mad + SMP_DR_DLID));
	return out_of(node, mad[SMP_INITIAL_PATH + pointer + 1], number,
		      !pointer && entry == SIM_FROM_HERE);
}

static struct sim_step step_back(uint8_t *mad, const struct node *node, unsigned number,
				 enum sim_entry entry)
{
	unsigned pointer = mad[SMP_HOP_POINTER], count = mad[SMP_HOP_COUNT];

	if (!pointer)
		return take;
	if (pointer > count + 1)
		return discard;
	mad[SMP_HOP_POINTER]--;
	if (pointer == 1)
		return end_of_directed_part(node, get16(mad + SMP_DR_SLID));
	return out_of(node, mad[SMP_RETURN_PATH + pointer - 1], number,
		      pointer == count + 1 && entry == SIM_FROM_HERE);
}

struct sim_step sim_directed_step(uint8_t *mad, const struct node *node, unsigned number,
				  enum sim_entry entry)
{
	/* A directed route has at most 63 hops (IBA C14-6). */
	if (mad[SMP_HOP_COUNT] > DR_MAX_HOPS)
		return discard;
	/* The sender increments the hop pointer, so it is never 0 on a link (IBA C14-9:1). */
	if (entry == SIM_BY_DIRECTION && !mad[SMP_HOP_POINTER])
		return discard;
	return (is_returning(mad) ? step_back : step_out)(mad, node, number, entry);
}
