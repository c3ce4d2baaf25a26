#include "sweep/survey.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/node_name_map.h"
#include "util/alloc.h"

#define RETRY_PAUSE_MS 50
#define DEFERRAL_US MILLISECONDS(100)
#define LONGEST_DEFERRAL_US SECONDS(2)

enum { MAX_FAILURES_UNREPORTED = 3, MAX_DOUBLINGS = 16 };
enum { MAX_VENDOR_SILENCES = 8, HAS_ANSWERED = 0 };

static const char *const problem_kinds[] = {
	[PORT_MUTE] = "mute-node",	     [PORT_BAD_REPLY] = "bad-reply",
	[PORT_DUPLICATE] = "duplicate-guid", [PORT_TOO_FAR] = "too-far",
	[PORT_STUCK] = "stuck-port",	     [PORT_TOO_SMALL] = "lid-space",
};

static struct window_limits limits_of(const struct survey *survey)
{
	const struct config *config = survey->config;

	return (struct window_limits){ config->max_smps, config->smp_timeout_ms,
				       config->smp_retries, survey->m_keys.count };
}

static void take_names(struct survey *survey)
{
	const struct name_map *map = survey->config->names;
	struct node_name_map *names = map ? node_name_map_create() : NULL;

	for (size_t i = 0; map && i < map->count; i++)
		node_name_map_add(names, map->names[i].guid, map->names[i].name);
	fabric_set_names(survey->fabric, names);
	node_name_map_put(names);
}

void survey_init(struct survey *survey, struct sm_io *io, const struct codec *codec,
		 const struct config *config, struct problems *problems)
{
	*survey = (struct survey){
		.io = io,
		.codec = codec,
		.config = config,
		.problems = problems,
		.fabric = fabric_create(),
		.retry_us = NO_DEADLINE,
		.quiet = true,
	};
	problems->fabric = survey->fabric;
	survey->window = window_create(io, codec, &survey->window_callbacks, limits_of(survey));
	take_names(survey);
}

void survey_release(struct survey *survey)
{
	window_destroy(survey->window);
	survey->problems->fabric = NULL;
	fabric_destroy(survey->fabric);
	free(survey->duplicates.list);
	free(survey->ports);
	free(survey->port_infos);
	free(survey->switches);
	free(survey->stale.at);
	free(survey->deferred);
	free(survey->new_links.at);
	flaps_release(&survey->flaps);
	free(survey->link_health.links);
	guid_map_clear(&survey->link_health.accepted.hashes);
	guid_map_clear(&survey->vendor_silences);
}

void survey_configure(struct survey *survey, const struct config *config)
{
	bool is_new = config != survey->config;

	survey->config = config;
	if (is_new)
		take_names(survey);
	window_set_limits(survey->window, limits_of(survey));
}

uint32_t survey_add_node(struct survey *survey, uint64_t guid, enum node_type type,
			 unsigned port_count)
{
	uint32_t first = survey->fabric->port_count;
	uint32_t node = fabric_add_node(survey->fabric, guid, type, port_count);

	/* The spare room is not zeroed, so that it costs no memory until it is used. */
	if (survey->port_capacity != survey->fabric->port_capacity) {
		survey->port_capacity = survey->fabric->port_capacity;
		survey->ports =
			xreallocarray(survey->ports, survey->port_capacity, sizeof(*survey->ports));
		survey->port_infos = xreallocarray(survey->port_infos, survey->port_capacity,
						   survey->codec->port_info_size);
	}
	for (uint32_t port = first; port < survey->fabric->port_count; port++) {
		survey->ports[port] = (struct survey_port){ 0 };
		memset(survey_port_info_as_read(survey, port), 0, survey->codec->port_info_size);
	}
	GROW(survey->switches, survey->switch_capacity, survey->fabric->switch_count);
	return node;
}

void index_list_add(struct index_list *list, uint32_t index)
{
	GROW(list->at, list->capacity, list->count + 1);
	list->at[list->count++] = index;
}

/* Requests */

void survey_request(struct survey *survey, enum reason reason)
{
	if (!survey->requested_us[reason])
		survey->requested_us[reason] = survey_now(survey) ?: 1;
}

bool survey_take_request(struct survey *survey, enum reason reason)
{
	bool requested = survey->requested_us[reason];

	survey->requested_us[reason] = 0;
	return requested;
}

void survey_note_break(struct survey *survey, uint32_t port)
{
	if (!survey->is_master)
		return;
	survey->last_break_us = survey_now(survey) ?: 1;
	if (!survey->broken_us) {
		survey->broken_us = survey->last_break_us;
		survey->broken_port = port;
	}
	survey_request(survey, REASON_REPAIR);
}

/* Marks */

void survey_mark(struct survey *survey, uint32_t port, unsigned what)
{
	struct survey_port *entry = &survey->ports[port];

	entry->reads.stale |= what;
	if (entry->reads.stale && !entry->reads.listed) {
		entry->reads.listed = true;
		index_list_add(&survey->stale, port);
	}
}

void survey_mark_link(struct survey *survey, uint32_t port)
{
	if (fabric_is_switch_port(survey->fabric, port))
		survey_mark(survey, fabric_end_port_of(survey->fabric, port), STALE_SWITCH);
	survey_mark(survey, port, STALE_INFO);
}

void survey_resume(struct survey *survey, uint32_t port)
{
	if (!survey->ports[port].reads.listed)
		index_list_add(&survey->stale, port);
	survey->ports[port].reads.listed = true;
}

void survey_defer(struct survey *survey, uint32_t port, uint32_t awaited)
{
	if (survey->ports[port].reads.listed)
		return;
	survey->ports[port].reads.listed = true;
	GROW(survey->deferred, survey->deferred_capacity, survey->deferred_count + 1);
	survey->deferred[survey->deferred_count++] = (struct deferral){
		port, awaited,
		survey_now(survey) + (awaited == NO_INDEX ? DEFERRAL_US : LONGEST_DEFERRAL_US)
	};
}

void survey_mark_node(struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct node *node = &fabric->nodes[index];

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		struct port_writes *writes = &survey->ports[port].writes;

		writes->keys_known = writes->keyed = writes->guids_written = false;
		if (node->type == NODE_SWITCH && port == node->first_port)
			survey_mark(survey, port,
				    STALE_SWITCH | STALE_NODE | STALE_INFO | STALE_PORTS |
					    STALE_DESCRIPTION);
		else if (node->type == NODE_SWITCH)
			survey->ports[port].reads.stale |= STALE_PEER; /* Listed by STALE_PORTS. */
		else if (port == fabric->own_port)
			survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION | STALE_PEER);
		else if (fabric->ports[port].peer != NO_INDEX)
			survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION);
	}
}

static void unready(struct survey *survey, uint32_t port)
{
	if (!survey->ports[port].writes.ready)
		return;
	survey->ports[port].writes.ready = false;
	survey_request(survey, REASON_WRITE);
	window_reroute(survey->window);
}

void survey_distrust_tables(struct survey *survey, uint32_t sw)
{
	survey->switches[sw].table_epoch++;
	survey->switches[sw].may_have_restarted = true;
	unready(survey, survey_port0(survey, sw));
}

void survey_unready(struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric->ports[port].peer;

	survey->ports[port].reads.confirmed = false;
	unready(survey, port);
	if (peer == NO_INDEX)
		return;
	survey->ports[peer].reads.confirmed = false;
	unready(survey, peer);
}

void survey_unsettle(struct survey *survey, bool reregister)
{
	/* The reply to a Set of the old settings must not count for the new ones. */
	window_cancel(survey->window, QUEUE_PORTS);
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		survey->ports[port].writes.checked = survey->ports[port].writes.settled = false;
		survey->ports[port].writes.arbitrated = survey->ports[port].writes.trusted = false;
		survey->ports[port].writes.needs_reregister |= reregister;
		survey->ports[port].fdr10.was_set = false;
	}
}

/* SMPs */

static enum smp_target_kind kind_of(const struct survey *survey, uint32_t end_port)
{
	return fabric_is_switch_port(survey->fabric, end_port) ||
			       end_port == survey->fabric->own_port
		       ? TARGET_SWITCH
		       : TARGET_HOST;
}

struct smp_request survey_smp(const struct survey *survey, const struct smp_handler *handler,
			      void *owner, uint32_t port, uint16_t attribute,
			      struct smp_modifier modifier)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return (struct smp_request){
		.handler = handler,
		.owner = owner,
		.target = agent,
		.target_kind = kind_of(survey, agent),
		.subject = port,
		.attribute = attribute,
		.modifier = modifier,
		.route = ROUTE_TO_AGENT,
		/*
		 * PortInfo of a switch's port 0 can be slow. NVIDIA's opensm.conf names it as a
		 * case for long_transaction_timeout.
		 */
		.wait = attribute == UMAD_SM_ATTR_PORT_INFO && !survey->fabric->ports[port].number
				? WAIT_LONG
				: WAIT_USUAL,
	};
}

void survey_send(struct survey *survey, const struct smp_handler *handler, void *owner,
		 uint32_t port, uint16_t attribute, struct smp_modifier modifier)
{
	struct smp_request request = survey_smp(survey, handler, owner, port, attribute, modifier);

	window_submit(survey->window, &request);
}

void survey_send_through(struct survey *survey, const struct smp_handler *handler, void *owner,
			 uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t peer = fabric->ports[port].peer;
	/*
	 * The window limits requests by target. All unidentified nodes behind one node share a
	 * target, for which the index of a port there that has no agent is used.
	 */
	uint32_t target = peer != NO_INDEX ? fabric_end_port_of(fabric, peer)
					   : fabric_node_of(fabric, port)->first_port +
						     fabric_is_switch_port(fabric, port);

	window_submit(
		survey->window,
		&(struct smp_request){
			.handler = handler,
			.owner = owner,
			.target = target,
			.target_kind = peer == NO_INDEX ? TARGET_UNKNOWN : kind_of(survey, target),
			.subject = port,
			.attribute = UMAD_SM_ATTR_NODE_INFO,
			.route = port,
		});
}

void survey_respond(const struct survey *survey, const struct mad_packet *request, uint16_t status,
		    struct encoded data)
{
	uint8_t mad[MAX_MAD_SIZE];
	size_t length = survey->codec->build_response(mad, request, status, data);

	survey->io->send(survey->io,
			 &(struct mad_packet){ request->address, mad, .length = length });
}

uint64_t survey_m_key(const struct survey *survey, uint32_t end_port, unsigned failures)
{
	/*
	 * A standby does not trust the M_Key that it has read, since the master may have changed
	 * it.
	 */
	bool known = survey->is_master && end_port != NO_INDEX && survey->ports[end_port].known;

	return m_keys_pick(&survey->m_keys, known ? survey_shown_m_key(survey, end_port) : 0,
			   failures);
}

static uint64_t device_key(const struct survey *survey, uint32_t port)
{
	return fabric_node_of(survey->fabric, port)->device_id + 1u;
}

void survey_note_vendor_outcome(struct survey *survey, uint32_t port, enum smp_outcome outcome)
{
	uint32_t silences = guid_map_get(&survey->vendor_silences, device_key(survey, port));

	if (outcome == SMP_ANSWERED || outcome == SMP_REJECTED)
		guid_map_set(&survey->vendor_silences, device_key(survey, port), HAS_ANSWERED);
	else if (outcome == SMP_SILENT && silences != HAS_ANSWERED)
		guid_map_set(&survey->vendor_silences, device_key(survey, port),
			     silences == NO_INDEX ? 1 : silences + 1);
}

bool survey_ignores_vendor_gets(const struct survey *survey, uint32_t port)
{
	uint32_t silences = guid_map_get(&survey->vendor_silences, device_key(survey, port));

	return silences != NO_INDEX && silences >= MAX_VENDOR_SILENCES;
}

const struct qos_port *survey_qos_of(const struct survey *survey, uint32_t port)
{
	const struct qos *qos = &survey->config->qos;
	enum node_type type = fabric_node_of(survey->fabric, port)->type;

	if (!qos->enabled)
		return NULL;
	if (type == NODE_SWITCH)
		return &qos->ports[survey->fabric->ports[port].number ? QOS_SWITCH
								      : QOS_SWITCH_PORT0];
	return &qos->ports[type == NODE_ROUTER ? QOS_ROUTER : QOS_ADAPTER];
}

uint32_t survey_key_capacity(const struct survey *survey, uint32_t port)
{
	if (fabric_is_end_port(survey->fabric, port))
		return fabric_node_of(survey->fabric, port)->partition_capacity;
	return survey_switch_of(survey, port)->info.enforcement_capacity;
}

/* Writes */

static struct survey_port *agent_of(const struct survey *survey, uint32_t port)
{
	return &survey->ports[fabric_end_port_of(survey->fabric, port)];
}

bool survey_is_ready(const struct survey *survey, uint32_t port)
{
	const struct survey_port *agent = agent_of(survey, port);

	return survey->may_write && survey->ports[port].writes.ready && agent->writes.ready &&
	       !agent->health.mute;
}

bool survey_can_write(const struct survey *survey, uint32_t port, enum write_failure kind)
{
	const struct port_writes *agent = &agent_of(survey, port)->writes;

	return survey_is_ready(survey, port) && !agent->lagging &&
	       !(agent->failed & FAILED_AGENT) && !(survey->ports[port].writes.failed & kind);
}

bool survey_can_write_tables(const struct survey *survey, uint32_t sw)
{
	return survey_is_ready(survey, survey_port0(survey, sw)) && !survey->switches[sw].skipped;
}

static uint32_t now_ms(const struct survey *survey)
{
	return survey_now(survey) / 1000;
}

static void note_retry(struct survey *survey, const struct port_writes *writes)
{
	uint64_t due_us = (survey_now(survey) / 1000 + (writes->retry_ms - now_ms(survey))) * 1000;

	survey->retry_us = MIN(survey->retry_us, due_us);
}

static void back_off(struct survey *survey, struct port_writes *writes, enum write_failure kind)
{
	if (writes->failed & kind)
		return;
	if (!(writes->failed_before & kind))
		writes->failures = 0;
	else if (writes->failed)
		writes->failures--; /* Several kinds that fail in one round count once. */
	writes->retry_ms = now_ms(survey) + MIN(RETRY_PAUSE_MS << writes->failures,
						survey->config->sweep_interval_s * 1000);
	writes->failures = MIN(writes->failures + 1, MAX_DOUBLINGS);
	writes->failed |= kind;
	writes->failed_before |= kind;
	note_retry(survey, writes);
}

void survey_write_failed(struct survey *survey, uint32_t port, enum write_failure kind,
			 const struct smp_result *result)
{
	/* The switch's other LFT writes may depend on the failed block, so they are skipped. */
	if (kind == FAILED_LFT)
		survey_switch_of(survey, port)->skipped = true;
	if (result->outcome == SMP_UNREACHABLE && !result->was_sent)
		return;
	survey_mark_link(survey, port);
	if (result->outcome == SMP_UNREACHABLE)
		survey_request(survey, REASON_WRITE);
	else if (result->outcome == SMP_SILENT && kind < FAILED_ARBITRATION)
		back_off(survey, &agent_of(survey, port)->writes, FAILED_AGENT);
	else
		back_off(survey, &survey->ports[port].writes, kind);
}

bool survey_is_first_table_failure(const struct survey *survey, uint32_t sw,
				   enum write_failure kind, const struct smp_result *result)
{
	return result->outcome != SMP_UNREACHABLE &&
	       !(survey->ports[survey_port0(survey, sw)].writes.failed & kind);
}

void survey_expire_failure(struct survey *survey, uint32_t port)
{
	struct port_writes *writes = &survey->ports[port].writes;

	if ((int32_t)(now_ms(survey) - writes->retry_ms) >= 0)
		writes->failed = 0;
	else
		note_retry(survey, writes);
}

static bool has_failed_often(const struct port_writes *writes, enum write_failure kind)
{
	return writes->failed_before & kind && writes->failures > MAX_FAILURES_UNREPORTED;
}

bool survey_keeps_failing(const struct survey *survey, uint32_t port, enum write_failure kind)
{
	return has_failed_often(&survey->ports[port].writes, kind) ||
	       (kind < FAILED_ARBITRATION &&
		has_failed_often(&agent_of(survey, port)->writes, FAILED_AGENT));
}

/* Problems */

void survey_raise_with(struct survey *survey, uint32_t port, enum port_problem problem,
		       const char *advice, const char *format, ...)
{
	char message[1536];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (survey->ports[port].health.problem != problem)
		survey_resolve(survey, port, survey->ports[port].health.problem);
	survey->ports[port].health.problem = problem;
	problems_raise_at(survey->problems, problem_kinds[problem], port,
			  (struct problem_details){ .advice = advice }, "%s", message);
}

void survey_resolve(struct survey *survey, uint32_t port, enum port_problem problem)
{
	if (problem == PORT_FINE || survey->ports[port].health.problem != problem)
		return;
	survey->ports[port].health.problem = PORT_FINE;
	problems_clear(survey->problems, problem_kinds[problem], port);
}
