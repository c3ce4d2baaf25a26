#include "sweep/survey.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/given_names.h"
#include "util/alloc.h"

static const char *const problem_kinds[] = {
	[PORT_MUTE] = "mute-node",	     [PORT_BAD_REPLY] = "bad-reply",
	[PORT_DUPLICATE] = "duplicate-guid", [PORT_TOO_FAR] = "too-far",
	[PORT_STUCK] = "stuck-port",	     [PORT_TOO_SMALL] = "lid-space",
};

/* A wrong M_Key is met with silence, so each key that a port may have gets its share of tries. */
static struct window_limits limits_of(const struct survey *survey)
{
	const struct config *config = survey->config;

	return (struct window_limits){ config->max_smps, config->smp_timeout_ms,
				       (config->smp_retries + 1) * MAX(survey->m_keys.count, 1) -
					       1 };
}

static void take_names(struct survey *survey)
{
	const struct name_map *map = survey->config->names;
	struct given_names *names = map ? given_names_create() : NULL;

	for (size_t i = 0; map && i < map->count; i++)
		given_names_add(names, map->names[i].guid, map->names[i].name);
	fabric_set_names(survey->fabric, names);
	given_names_put(names);
}

void survey_init(struct survey *survey, struct sm_io *io, const struct config *config,
		 struct problems *problems)
{
	*survey = (struct survey){
		.io = io,
		.config = config,
		.problems = problems,
		.fabric = fabric_create(),
		.quiet = true,
	};
	survey->window = window_create(io, &survey->window_host, limits_of(survey));
	take_names(survey);
}

void survey_release(struct survey *survey)
{
	window_destroy(survey->window);
	fabric_destroy(survey->fabric);
	free(survey->ports);
	free(survey->switches);
	free(survey->stale.at);
	free(survey->deferred.at);
	free(survey->new_links.at);
	flaps_release(&survey->flaps);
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

	/* As in the fabric, the spare room stays untouched. */
	if (survey->port_capacity != survey->fabric->port_capacity) {
		survey->port_capacity = survey->fabric->port_capacity;
		survey->ports =
			xreallocarray(survey->ports, survey->port_capacity, sizeof(*survey->ports));
	}
	for (uint32_t port = first; port < survey->fabric->port_count; port++)
		survey->ports[port] = (struct port_record){ 0 };
	GROW(survey->switches, survey->switch_capacity, survey->fabric->switch_count);
	return node;
}

void index_list_add(struct index_list *list, uint32_t index)
{
	GROW(list->at, list->capacity, list->count + 1);
	list->at[list->count++] = index;
}

void survey_mark(struct survey *survey, uint32_t port, unsigned what)
{
	struct port_record *record = &survey->ports[port];

	record->stale |= what;
	if (record->stale && !record->listed) {
		record->listed = true;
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
	if (!survey->ports[port].listed)
		index_list_add(&survey->stale, port);
	survey->ports[port].listed = true;
}

void survey_defer(struct survey *survey, uint32_t port)
{
	if (!survey->ports[port].listed)
		index_list_add(&survey->deferred, port);
	survey->ports[port].listed = true;
}

void survey_mark_all(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		bool on_switch = fabric_is_switch_port(fabric, port);

		if (!fabric_node_of(fabric, port)->present)
			continue;
		survey->ports[port].keys_known = survey->ports[port].keyed = false;
		survey->ports[port].guids_written = false;
		if (on_switch && !fabric->ports[port].number) {
			survey_mark(survey, port,
				    STALE_SWITCH | STALE_NODE | STALE_INFO | STALE_PORTS |
					    STALE_DESCRIPTION);
			survey_switch_of(survey, port)->amnesias++;
		} else if (on_switch) {
			survey->ports[port].stale |= STALE_PEER; /* Listed by STALE_PORTS. */
		} else if (port == fabric->own_port) {
			survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION | STALE_PEER);
		} else if (fabric->ports[port].peer != NO_INDEX) {
			survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION);
		}
	}
}

void survey_unsettle(struct survey *survey, bool reregister)
{
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		survey->ports[port].checked = survey->ports[port].settled = false;
		survey->ports[port].arbitrated = survey->ports[port].trusted = false;
		survey->ports[port].needs_reregister |= reregister;
	}
}

void survey_send(struct survey *survey, const struct smp_handler *handler, void *owner,
		 uint32_t port, uint16_t attribute, uint32_t modifier)
{
	window_submit(survey->window, &(struct smp_request){
					      .handler = handler,
					      .owner = owner,
					      .target = fabric_end_port_of(survey->fabric, port),
					      .subject = port,
					      .attribute = attribute,
					      .modifier = modifier,
					      .route = ROUTE_TO_AGENT,
				      });
}

void survey_send_through(struct survey *survey, const struct smp_handler *handler, void *owner,
			 uint32_t port)
{
	window_submit(survey->window, &(struct smp_request){
					      .handler = handler,
					      .owner = owner,
					      .target = port,
					      .subject = port,
					      .attribute = UMAD_SM_ATTR_NODE_INFO,
					      .route = ROUTE_THROUGH_PORT,
				      });
}

uint64_t survey_m_key(const struct survey *survey, uint32_t end_port, unsigned failures)
{
	bool known = end_port != NO_INDEX && survey->ports[end_port].known;

	return m_keys_pick(&survey->m_keys,
			   known ? field_get64(survey->ports[end_port].info, IB_PORT_MKEY_F) : 0,
			   failures);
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
	return field_get(survey_switch_of(survey, port)->info, IB_SW_PARTITION_ENFORCE_CAP_F);
}

bool survey_can_write(const struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return survey->may_write && fabric_is_live_end_port(survey->fabric, agent) &&
	       !survey->ports[agent].mute && !survey->ports[agent].troubled;
}

void survey_write_failed(struct survey *survey, uint32_t port, const struct smp_result *result)
{
	if (result->outcome == SMP_UNREACHABLE && !result->sent)
		return;
	survey_mark_link(survey, port);
	if (result->outcome != SMP_SILENT)
		return;
	survey->silences += !!result->sent;
	survey->ports[fabric_end_port_of(survey->fabric, port)].troubled = true;
}

void survey_raise(struct survey *survey, uint32_t port, enum port_problem problem,
		  const char *format, ...)
{
	char message[1536];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (survey->ports[port].problem != problem)
		survey_resolve(survey, port, survey->ports[port].problem);
	survey->ports[port].problem = problem;
	problems_raise(survey->problems, problem_kinds[problem], port, "%s", message);
}

void survey_resolve(struct survey *survey, uint32_t port, enum port_problem problem)
{
	if (problem == PORT_FINE || survey->ports[port].problem != problem)
		return;
	survey->ports[port].problem = PORT_FINE;
	problems_clear(survey->problems, problem_kinds[problem], port);
}

const char *smp_failure_text(const struct smp_result *result)
{
	return result->outcome == SMP_REJECTED ? smp_status_text(result->status) : "no answer";
}
