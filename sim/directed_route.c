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

/* Only a switch passes an SMP on. Others send their own, and only by the port that they are. */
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
	if (mad[SMP_HOP_COUNT] > DR_MAX_HOPS)
		return discard;
	/* A sender moves the pointer off 0 before the SMP takes a cable by direction. */
	if (entry == SIM_BY_DIRECTION && !mad[SMP_HOP_POINTER])
		return discard;
	return (is_returning(mad) ? step_back : step_out)(mad, node, number, entry);
}
