/* Another manager's multicast tree is no part of our spanning trees, so it needs its own proof. */
#include <stdlib.h>
#include <string.h>

#include "routing/verify/verify.h"
#include "util/alloc.h"

enum { SEARCH_BUDGET = 10 * 1000 * 1000 };

/* Follows the tree's links from one switch. Returns false on a loop, or a link that is one-way. */
static bool orient(const struct channels *proof, const struct guid_map *members, uint32_t root,
		   uint8_t *toward_root)
{
	const struct fabric *fabric = proof->fabric;
	uint32_t *queue = xcalloc(fabric->switch_count, sizeof(*queue)), count = 1;
	bool sound = true;

	queue[0] = root;
	toward_root[root] = 0;
	for (uint32_t i = 0; sound && i < count; i++) {
		const struct node *node = fabric_switch_node(fabric, queue[i]);

		for (unsigned number = 1; sound && number <= node->port_count; number++) {
			uint32_t port = node->first_port + number, peer = fabric->ports[port].peer;

			if (number == toward_root[queue[i]] || !channels_is_trunk(proof, port) ||
			    guid_map_get(members, port) == NO_INDEX)
				continue;

			uint32_t next = fabric_switch_of(fabric, peer);

			sound = guid_map_get(members, peer) != NO_INDEX &&
				toward_root[next] == NO_ROUTE;
			toward_root[next] = fabric->ports[peer].number;
			if (sound)
				queue[count++] = next;
		}
	}
	free(queue);
	return sound;
}

bool verify_foreign_tree(struct channels *proof, const uint32_t *ports, size_t count)
{
	const struct fabric *fabric = proof->fabric;
	uint8_t *toward_root =
		memset(xcalloc(fabric->switch_count, 1), NO_ROUTE, fabric->switch_count);
	uint64_t budget = SEARCH_BUDGET;
	struct guid_map members = { 0 };

	for (size_t i = 0; i < count; i++)
		guid_map_set(&members, ports[i], 0);

	bool fits =
		!count || orient(proof, &members, fabric_switch_of(fabric, ports[0]), toward_root);

	for (size_t i = 0; i < count; i++)
		fits &= toward_root[fabric_switch_of(fabric, ports[i])] != NO_ROUTE;
	fits = fits && channels_admit_tree(proof, toward_root, fabric->switch_count, &budget);
	guid_map_clear(&members);
	free(toward_root);
	return fits;
}
