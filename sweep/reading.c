#include "sweep/reading.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/audit_reader.h"
#include "util/alloc.h"
#include "util/bitset.h"

/* As for `weftctl audit`. These SMPs share VL15 with the master's, which has no flow control. */
enum { MAX_SMPS = 8 };
enum { MAX_END_KEYS = 2048 };

/* An end port whose routes are asked for. */
struct route_end {
	uint32_t port;
	uint16_t *keys;
	size_t key_count, key_capacity;
	bool has_all_keys;
};

struct turn_table {
	uint64_t sl2vl;
	bool is_read;
};

struct reading_state {
	struct fabric_reading result;
	unsigned references;
	struct config config;
	struct problems problems;
	struct audit_reader reader;
	/* Called when all that was asked has been read. NULL once the reading is over. */
	void (*next_step)(struct reading_state *state, struct reading_request *requests);
	bool needs_tables;

	/* The search for holes and loops. No Get is under way while it runs, on a worker. */
	struct sm_job search;
	bool is_searching, has_lanes;
	struct found_tables tables;
	struct route_census census[2];
	struct credit_loop loop;

	struct route_end *ends;
	size_t end_count, end_capacity;
	struct guid_map end_by_port;
	struct turn_table *turns;
	size_t turn_count, turn_capacity;
	struct guid_map turn_by_ports;
};

static struct reading_state *state_of(const struct fabric_reading *reading)
{
	return CONTAINER_OF(reading, struct reading_state, result);
}

struct fabric_reading *reading_get(struct fabric_reading *reading)
{
	state_of(reading)->references++;
	return reading;
}

void reading_put(struct fabric_reading *reading)
{
	if (!reading || --state_of(reading)->references)
		return;

	struct reading_state *state = state_of(reading);

	for (size_t i = 0; i < state->end_count; i++)
		free(state->ends[i].keys);
	free(state->ends);
	guid_map_clear(&state->end_by_port);
	free(state->turns);
	guid_map_clear(&state->turn_by_ports);
	free(state->loop.ports);
	audit_reader_release(&state->reader);
	problems_release(&state->problems);
	view_put(reading->cabling);
	view_put(reading->view);
	guid2lid_release(&reading->guid2lid);
	free(state);
}

/* The P_Keys and VLs of single routes */

static struct route_end *end_at(const struct reading_state *state, uint32_t port)
{
	uint32_t index = guid_map_get(&state->end_by_port, port + 1);

	return index == NO_INDEX ? NULL : &state->ends[index];
}

static void on_keys(const struct smp_request *request, const struct smp_result *result)
{
	struct reading_state *state = request->owner;
	struct survey *survey = &state->reader.survey;
	struct route_end *end = end_at(state, request->subject);
	uint32_t size = survey->codec->pkeys_per_block, first = request->modifier.block * size;
	uint32_t capacity = MIN(survey_key_capacity(survey, end->port), MAX_END_KEYS);

	if (!result->data)
		return;
	GROW(end->keys, end->key_capacity, end->key_count + size);
	for (uint32_t i = 0; i < size && first + i < capacity; i++)
		if (result->data->pkeys[i] & PKEY_DEFAULT)
			end->keys[end->key_count++] = result->data->pkeys[i];
	end->has_all_keys = first + size >= capacity;
	if (!end->has_all_keys)
		survey_send(survey, request->handler, state, end->port, UMAD_SM_ATTR_PKEY_TABLE,
			    MODIFIER(.block = request->modifier.block + 1));
}

/* Asks for the port's P_Keys, and adds the LFT blocks of its LIDs to `blocks`. */
static void add_end(struct reading_state *state, uint32_t port, uint64_t *blocks)
{
	static const struct smp_handler handler = { .done = on_keys, .queue = QUEUE_BACKGROUND };
	const struct endpoint *endpoint = fabric_endpoint_of(state->result.view->fabric, port);

	if (!endpoint->lid || end_at(state, port))
		return;
	guid_map_set(&state->end_by_port, port + 1, state->end_count);
	GROW(state->ends, state->end_capacity, state->end_count + 1);
	state->ends[state->end_count++].port = port;
	for (uint32_t lid = endpoint->lid; lid < endpoint->lid + (1u << endpoint->lmc); lid++)
		bitset_add(blocks, lid / LFT_BLOCK_SIZE);
	survey_send(&state->reader.survey, &handler, state, port, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = 0));
}

/* Only a switch looks at the port by which a packet came in. */
static uint64_t turn_key(const struct fabric *fabric, uint32_t in, uint32_t out)
{
	return (uint64_t)(fabric_is_switch_port(fabric, out) ? in : out) << 32 | out;
}

static void on_turn(const struct smp_request *request, const struct smp_result *result)
{
	struct reading_state *state = request->owner;
	const struct fabric *fabric = state->result.view->fabric;
	uint64_t key = turn_key(fabric, request->subject + request->modifier.in_port,
				request->subject + request->modifier.port);

	if (result->data)
		state->turns[guid_map_get(&state->turn_by_ports, key)] =
			(struct turn_table){ result->data->sl2vl, .is_read = true };
}

static void ask_turn(struct reading_state *state, uint32_t in, uint32_t out)
{
	static const struct smp_handler handler = { .done = on_turn, .queue = QUEUE_BACKGROUND };
	const struct fabric *fabric = state->result.view->fabric;
	uint32_t agent = fabric_end_port_of(fabric, out);
	uint64_t key = turn_key(fabric, in, out);

	if (guid_map_get(&state->turn_by_ports, key) != NO_INDEX)
		return;
	guid_map_set(&state->turn_by_ports, key, state->turn_count++);
	GROW(state->turns, state->turn_capacity, state->turn_count);
	if (fabric->ports[out].data_vls > 1)
		survey_send(&state->reader.survey, &handler, state, agent, UMAD_SM_ATTR_SLVL_TABLE,
			    agent == out ? ZERO_MODIFIER
					 : MODIFIER(.port = out - agent, .in_port = in - agent));
}

static void ask_turns_to(struct reading_state *state, uint32_t from, uint32_t lid)
{
	const struct fabric *fabric = state->result.view->fabric;
	uint32_t at = from;

	if (!fabric_is_switch_port(fabric, from)) {
		ask_turn(state, from, from);
		at = fabric->ports[from].peer;
	}
	for (uint32_t hops = 0; fabric_is_switch_port(fabric, at) && hops < fabric->switch_count;
	     hops++) {
		const struct node *node = fabric_node_of(fabric, at);
		unsigned number = plan_port(state->reader.tables, node->switch_index, lid);

		if (!number || number > node->port_count)
			return;
		ask_turn(state, at, node->first_port + number);
		at = fabric->ports[node->first_port + number].peer;
	}
}

static void ask_turns_of(struct reading_state *state, const struct reading_request *request)
{
	for (size_t from = 0; from + 1 < request->end_count; from += 2) {
		const struct endpoint *to =
			fabric_endpoint_of(state->result.view->fabric, request->ends[from + 1]);

		for (uint32_t i = 0; to->lid && i < 1u << to->lmc; i++)
			ask_turns_to(state, request->ends[from], to->lid + i);
	}
}

/* The result */

static bool get_vl(const struct attr_cache *cache, uint32_t in, uint32_t out, unsigned sl,
		   unsigned *vl)
{
	const struct reading_state *state =
		CONTAINER_OF(cache, struct reading_state, result.attr_cache);
	uint32_t index =
		guid_map_get(&state->turn_by_ports, turn_key(state->result.view->fabric, in, out));

	if (index == NO_INDEX || !state->turns[index].is_read)
		return false;
	*vl = state->turns[index].sl2vl >> (60 - 4 * sl) & 0xf;
	return true;
}

static bool get_mft_ports(const struct attr_cache *cache, uint32_t sw, uint32_t mlid_index,
			  uint64_t ports[CACHED_PORT_WORDS])
{
	const struct reading_state *state =
		CONTAINER_OF(cache, struct reading_state, result.attr_cache);
	uint32_t port0 = survey_port0(&state->reader.survey, sw);

	memset(ports, 0, CACHED_PORT_WORDS * sizeof(*ports));
	if (!state->tables.multicast_count)
		return false;

	struct branching at = audit_branching_at(&state->tables, FIRST_MLID + mlid_index, port0);

	for (; at.first < at.end; at.first++)
		bitset_add(ports, at.first->port - port0);
	return true;
}

static struct pkey_tables *collect_keys(const struct reading_state *state)
{
	const struct fabric *fabric = state->result.view->fabric;
	struct pkey_tables *tables = pkey_tables_create(fabric->endpoint_count);

	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++) {
		const struct route_end *end = end_at(state, fabric->endpoints[endpoint].port);

		if (end)
			pkey_tables_add(tables, endpoint, end->keys, end->key_count);
	}
	pkey_tables_close(tables);
	return tables;
}

/* Adds the oldest problem of that kind to `text`, and the number of the others. */
static void sum_up(const struct problems *problems, const char *kind, struct error *text)
{
	const struct problem *oldest = NULL;
	size_t count = problems_count_of(problems, kind);

	for (const struct problem *at = problems->list;
	     count && at < problems->list + problems->count; at++)
		if (!strcmp(at->kind, kind) && (!oldest || at->serial < oldest->serial))
			oldest = at;
	if (oldest)
		error_format(text, "%s%s%s", text->text, *text->text ? "; " : "", oldest->message);
	if (count > 1)
		error_format(text, "%s (and %zu more)", text->text, count - 1);
}

static void finish(struct reading_state *state, struct reading_request *requests)
{
	static const char *const faults[] = { "holes", "bad-lid", "credit-loop", "switch-holes",
					      "switch-credit-loop" };
	static const char *const gaps[] = { "mute-node",       "bad-reply", "duplicate-guid",
					    "too-far",	       "lid-space", "table-unread",
					    "adaptive-routing" };
	struct fabric_reading *result = &state->result;
	const struct fabric *fabric = result->view->fabric;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sum_up(&state->problems, faults[i], &result->fault);
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		sum_up(&state->problems, gaps[i], &result->gap);
	for (const struct endpoint *end = fabric->endpoints;
	     state->needs_tables && end < fabric->endpoints + fabric->endpoint_count; end++)
		if (end->lid)
			guid2lid_set(
				&result->guid2lid,
				&(struct lid_lease){ end->guid, .lid = end->lid, .lmc = end->lmc });
	if (state->tables.multicast_count)
		result->mlid_index_end =
			state->tables.multicast[state->tables.multicast_count - 1].mlid + 1 -
			FIRST_MLID;
	result->stray_blocks = state->reader.stray_blocks;
	result->view->plan = plan_get(state->reader.tables);
	result->view->pkey_tables = collect_keys(state);
	result->attr_cache = (struct attr_cache){ .vl = get_vl, .mft_ports = get_mft_ports };
	state->next_step = NULL;
}

/* The steps, from the last to the first */

static void read_turns(struct reading_state *state, struct reading_request *requests)
{
	for (struct reading_request *request = requests; request; request = request->next)
		if (request->stage == REQUEST_READING)
			ask_turns_of(state, request);
	state->next_step = finish;
}

static void search(struct sm_job *job)
{
	struct reading_state *state = CONTAINER_OF(job, struct reading_state, search);

	if (!state->has_lanes) {
		state->census[0] = audit_routes(&state->tables, TRAFFIC_OF_HOSTS);
		state->census[1] = audit_routes(&state->tables, TRAFFIC_WITH_SWITCHES);
	}
	free(state->loop.ports);
	state->loop = audit_find_loop(&state->tables);
}

static void end_search(struct sm_job *job)
{
	struct reading_state *state = CONTAINER_OF(job, struct reading_state, search);

	state->is_searching = false;
	reading_put(&state->result);
}

static void begin_search(struct reading_state *state)
{
	struct sm_io *io = state->reader.survey.io;

	state->tables =
		audit_reader_tables(&state->reader, state->result.view->fabric, state->has_lanes);
	state->search = (struct sm_job){ search, end_search, .background = true };
	state->is_searching = true;
	reading_get(&state->result);
	io->offload(io, &state->search);
}

static void judge_tables(struct reading_state *state, struct reading_request *requests)
{
	audit_reader_check_tables(&state->reader, state->census, &state->loop);
	state->next_step = read_turns;
}

static void search_with_lanes(struct reading_state *state, struct reading_request *requests)
{
	state->has_lanes = true;
	begin_search(state);
	state->next_step = judge_tables;
}

static void read_all_lanes(struct reading_state *state, struct reading_request *requests)
{
	state->next_step = audit_reader_ask_lanes_if_needed(&state->reader, &state->loop)
				   ? search_with_lanes
				   : judge_tables;
}

static void read_lanes_of_loop(struct reading_state *state, struct reading_request *requests)
{
	audit_reader_ask_lanes_of(&state->reader, &state->loop);
	state->next_step = read_all_lanes;
}

static void read_mfts(struct reading_state *state, struct reading_request *requests)
{
	if (audit_reader_ask_multicast(&state->reader, state->result.view->fabric))
		return;
	begin_search(state);
	state->next_step = read_lanes_of_loop;
}

static void read_lfts(struct reading_state *state, struct reading_request *requests)
{
	uint64_t blocks[LFT_BLOCK_WORDS] = { 0 };

	for (struct reading_request *request = requests; request; request = request->next) {
		if (request->stage != REQUEST_READING || !request->list_ends)
			continue;
		request->end_count =
			request->list_ends(request, state->result.view->fabric, request->ends);
		for (size_t i = 0; i < request->end_count; i++)
			add_end(state, request->ends[i], blocks);
	}
	audit_reader_ask_tables(&state->reader, MAX(state->result.view->lid_count, 1),
				state->needs_tables ? NULL : blocks);
	state->next_step = state->needs_tables ? read_mfts : read_turns;
}

/* A switch with adaptive routing on does not forward by its LFT, so that is asked first. */
static void end_discovery(struct reading_state *state, struct reading_request *requests)
{
	bool needs_routes = false;

	for (struct reading_request *request = requests; request; request = request->next) {
		state->needs_tables |= request->stage == REQUEST_READING && request->needs_tables;
		needs_routes |= request->stage == REQUEST_READING && request->list_ends;
	}
	state->result.cabling = view_create(audit_reader_cabling(&state->reader), NULL);
	state->result.view = view_create(audit_reader_fabric_in_service(&state->reader), NULL);
	state->next_step = state->needs_tables || needs_routes ? read_lfts : finish;
	if (state->next_step == read_lfts)
		adaptive_ask_doubted(&state->reader.adaptive);
}

struct fabric_reading *reading_begin(const struct survey *standby)
{
	struct reading_state *state = xcalloc(1, sizeof(*state));
	struct survey *survey = &state->reader.survey;

	state->references = 1;
	state->config = *standby->config;
	state->config.max_smps = MIN(state->config.max_smps, MAX_SMPS);
	state->problems.is_unlogged = true;
	state->next_step = end_discovery;
	audit_reader_init(&state->reader, standby->io, standby->codec, &state->config,
			  &state->problems, &standby->m_keys);
	window_share_tids(survey->window, standby->window);
	return &state->result;
}

void reading_receive(struct fabric_reading *reading, const struct mad_packet *packet)
{
	window_receive(state_of(reading)->reader.survey.window, packet);
}

bool reading_run(struct fabric_reading *reading, struct reading_request *requests,
		 uint64_t *deadline)
{
	struct reading_state *state = state_of(reading);

	while (state->next_step && !state->is_searching &&
	       audit_reader_run(&state->reader, deadline))
		state->next_step(state, requests);
	if (state->is_searching)
		*deadline = NO_DEADLINE;
	reading->gets = window_counters(state->reader.survey.window).gets;
	return !state->next_step;
}

bool reading_serves(const struct fabric_reading *reading, const struct reading_request *request,
		    struct error *err)
{
	const struct fabric *fabric = reading->cabling->fabric;

	if (fabric->own_port == NO_INDEX || !fabric_is_live_end_port(fabric, fabric->own_port))
		return error_set(err, false, "our port has no link, or nothing behind it answers");
	for (size_t i = 0; i < request->end_count; i++) {
		const struct route_end *end = end_at(state_of(reading), request->ends[i]);

		if (end && !end->has_all_keys)
			return error_set(err, false, "the P_Key table of %s could not be read",
					 port_label(fabric, end->port).text);
	}
	return true;
}
