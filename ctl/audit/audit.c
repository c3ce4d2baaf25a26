#include "ctl/audit/audit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "ctl/audit/audit_findings.h"
#include "ctl/audit/audit_session.h"
#include "ctl/commands/plan.h"
#include "ctl/findings.h"
#include "ctl/formats.h"
#include "ctl/query/query_words.h"
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "routing/quality/quality.h"
#include "routing/quality/quality_json.h"
#include "routing/router.h"
#include "sweep/perfmgr/link_errors.h"
#include "util/alloc.h"

/*
 * The default of --max-smps. It is a quarter of weftd's default, since our SMPs share VL15 with the
 * master's.
 */
#define USUAL_MAX_SMPS "8"

struct audit {
	struct audit_session session;
	struct view *view; /* The fabric with only its Active links. The view has no plan. */
	json_t *report;
};

/* Reading */

static int discover(struct audit *audit, const struct port_choice *choice, struct error *err)
{
	const struct survey *survey = &audit->session.reader.survey;
	int rc = audit_session_run(&audit->session, "discovering", err);
	uint32_t own = survey->fabric->own_port;

	if (rc)
		return rc;
	if (own == NO_INDEX || !survey->ports[own].known)
		return error_set(err, -EIO,
				 "%s:%d itself does not answer; if the subnet has an M_Key, give "
				 "it with --m-key-file",
				 choice->smi.device, choice->smi.number);
	if (survey->fabric->ports[own].number && survey->fabric->ports[own].state == PORT_DOWN)
		return error_set(err, -ENETDOWN, "%s:%d has no link", choice->smi.device,
				 choice->smi.number);
	audit_reader_ask_managers(&audit->session.reader);
	return audit_session_run(&audit->session, "asking managers and NVIDIA's devices", err);
}

static int find_loop(struct audit *audit, struct credit_loop *loop, struct error *err)
{
	struct audit_reader *reader = &audit->session.reader;
	struct found_tables tables = audit_reader_tables(reader, audit->view->fabric, false);

	*loop = audit_find_loop(&tables);
	if (!loop->length)
		return 0;
	audit_reader_ask_lanes_of(reader, loop);

	int rc = audit_session_run(&audit->session, "reading the VLs of a loop", err);

	if (rc || !audit_reader_ask_lanes_if_needed(reader, loop))
		return rc;
	rc = audit_session_run(&audit->session, "reading the VLs of all links", err);
	tables = audit_reader_tables(reader, audit->view->fabric, true);
	free(loop->ports);
	*loop = audit_find_loop(&tables);
	return rc;
}

static json_t *describe_loop(const struct fabric *fabric, const struct credit_loop *loop)
{
	static const char *const names[] = { "hosts", "multicast", "switches" };

	if (!loop->length)
		return json_null();

	json_t *links = json_array();

	for (size_t i = 0; i < loop->length; i++)
		json_array_append_new(links, quality_json_place(fabric, loop->ports[i]));
	return json_pack("{s:s, s:o}", "traffic", names[loop->traffic], "links", links);
}

static json_t *describe_census(const struct route_census *census)
{
	return json_pack("{s:I, s:I, s:I}", "count", (json_int_t)census->routes, "holes",
			 (json_int_t)census->holes, "unknown", (json_int_t)census->unknown);
}

static json_t *measure(const struct found_tables *tables)
{
	struct quality quality;

	quality_measure(tables->fabric, tables->plan, &quality);
	return json_pack("{s:f, s:f, s:{s:f, s:i}}", "random_bandwidth", quality.random_bandwidth,
			 "shift_bandwidth", quality.shift_bandwidth, "hops", "mean",
			 quality.mean_hops, "max", quality.max_hops);
}

/* Whether every node and table that traffic may use has been read. */
static bool is_complete(const struct audit *audit, const struct route_census *all)
{
	const struct problems *problems = &audit->session.problems;
	const struct fabric *fabric = audit->view->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric->ports[port].state == PORT_ACTIVE &&
		    fabric->ports[port].peer == NO_INDEX)
			return false;
	return !all->unknown && !problems_count_of(problems, "table-unread");
}

static int judge_tables(struct audit *audit, struct error *err)
{
	struct audit_reader *reader = &audit->session.reader;
	struct credit_loop loop = { 0 };

	audit_reader_ask_tables(reader, MAX(audit->view->lid_count, 1), NULL);
	do {
		if (audit_session_run(&audit->session, "reading tables", err))
			return -ENODEV;
	} while (audit_reader_ask_multicast(reader, audit->view->fabric));

	struct found_tables tables = audit_reader_tables(reader, audit->view->fabric, false);
	const struct route_census census[2] = { audit_routes(&tables, TRAFFIC_OF_HOSTS),
						audit_routes(&tables, TRAFFIC_WITH_SWITCHES) };
	json_t *measured = census[0].routes && !census[0].unknown ? measure(&tables) : json_null();
	int rc = find_loop(audit, &loop, err);

	audit_reader_check_tables(reader, census, &loop);
	json_object_update_new(audit->report,
			       json_pack("{s:b, s:o, s:o, s:o, s:o}", "complete",
					 is_complete(audit, &census[1]), "host_routes",
					 describe_census(&census[0]), "all_routes",
					 describe_census(&census[1]), "credit_loop",
					 describe_loop(tables.fabric, &loop), "found", measured));
	free(loop.ports);
	return rc;
}

static int judge_counters(struct audit *audit, struct error *err)
{
	const struct fabric *fabric = audit->view->fabric;
	struct counter_totals totals = { 0 };
	uint32_t unread = 0;
	int rc = 0;

	counter_totals_grow(&totals, fabric->port_count);
	if (fabric_lid_of(fabric, fabric->own_port))
		rc = audit_session_read_counters(&audit->session, audit->view, &totals, err);
	link_errors_judge_totals(fabric, &totals, &audit->session.problems);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		unread += fabric->ports[port].peer != NO_INDEX &&
			  !totals.counters.ports[port].read_us;
	if (unread)
		problems_raise(&audit->session.problems, "counters-unread", 0,
			       "Active ports whose error counters could not be read: %u", unread);
	counter_totals_release(&totals);
	return rc;
}

/*
 * Routes the fabric as weft would, for comparison. The current routes can use only Active links, so
 * weft gets only those too, unless no link is Active yet.
 */
static void compare_with_weft(struct audit *audit)
{
	bool is_up = fabric_census(audit->view->fabric).links;
	struct fabric *fabric =
		fabric_copy(is_up ? audit->view->fabric : audit->session.reader.survey.fabric);
	struct error err;

	audit_session_show(&audit->session, "routing as weft would");
	for (uint32_t i = 0; i < fabric->endpoint_count; i++)
		fabric->endpoints[i].lid = fabric->endpoints[i].lmc = 0;

	json_t *assessment = plan_command_route(fabric, &err);

	if (!assessment)
		problems_raise(&audit->session.problems, "routing-failed", 0,
			       "weft could not route this fabric: %s", err.text);
	json_object_set_new(audit->report, "weft", assessment ?: json_null());
	fabric_destroy(fabric);
}

static void describe_fabric(struct audit *audit, const struct port_choice *choice)
{
	const struct audit_reader *reader = &audit->session.reader;
	const struct fabric *fabric = reader->survey.fabric;
	struct fabric_census census = fabric_census(fabric);
	json_t *managers = json_array();

	for (const struct manager_info *manager = reader->managers;
	     manager < reader->managers + reader->manager_count; manager++)
		json_array_append_new(
			managers,
			json_pack("{s:o, s:i, s:i, s:s}", "place",
				  quality_json_place(fabric, manager->port), "lid",
				  fabric_endpoint_of(fabric, manager->port)->found_lid, "priority",
				  manager->priority, "state", sm_state_name(manager->state)));
	json_object_update_new(
		audit->report,
		json_pack("{s:o, s:i, s:i, s:i, s:i, s:i, s:o}", "port",
			  json_sprintf("%s:%d", choice->smi.device, choice->smi.number), "switches",
			  census.switches, "hosts", census.hosts, "routers", census.routers,
			  "links", census.links, "inactive_links", census.inactive_links,
			  "managers", managers));
}

/* Discovery can take minutes, so an unusable --output path is refused before it starts. */
static int check_capture_path(const char *path, struct error *err)
{
	FILE *file = fopen(path, "wxe");

	if (!file)
		return file_failure("create", path, err);
	fclose(file);
	unlink(path);
	return 0;
}

static int save_capture(const struct audit_reader *reader, const char *path, struct error *err)
{
	FILE *file = fopen(path, "wxe");

	if (!file)
		return file_failure("create", path, err);

	struct fabric *fabric = audit_reader_cabling(reader);

	fabric->device_caps = xcalloc(fabric->node_count, sizeof(*fabric->device_caps));
	for (uint32_t node = 0; node < fabric->node_count; node++)
		fabric->device_caps[node] = audit_reader_device_caps(reader, node);

	int rc = topology_write(fabric, file);

	if (fclose(file) && !rc)
		rc = -errno;
	fabric_destroy(fabric);
	if (!rc)
		return 0;
	/* Remove a partial capture, which could be mistaken for a smaller fabric. */
	unlink(path);
	return error_set(err, rc, "cannot write %s: %s", path, strerror(-rc));
}

static int examine(struct audit *audit, const struct port_choice *choice, struct error *err)
{
	struct audit_reader *reader = &audit->session.reader;
	struct error planes;

	if (port_check_planes(choice, &planes))
		problems_raise(&audit->session.problems, "multi-plane", 0,
			       "%s; only one plane was read", planes.text);
	audit->view = view_create(audit_reader_fabric_in_service(reader), NULL);
	describe_fabric(audit, choice);
	audit_check_devices(reader);
	if (judge_tables(audit, err) || judge_counters(audit, err))
		return -EIO;
	compare_with_weft(audit);
	audit_list_problems(&audit->session.problems, audit->report);
	json_object_set_new(audit->report, "gets", json_integer((json_int_t)audit->session.gets));
	return 0;
}

/* The command */

static struct config *load_settings(const struct invocation *invocation, struct error *err)
{
	const struct config_override overrides[] = {
		{ "smp_timeout_ms", invocation_value(invocation, "timeout-ms") ?: "200",
		  "--timeout-ms" },
		{ "smp_retries", invocation_value(invocation, "retries") ?: "3", "--retries" },
		{ "max_smps", invocation_value(invocation, "max-smps") ?: USUAL_MAX_SMPS,
		  "--max-smps" },
	};

	return config_load(&(struct config_source){ .overrides = overrides,
						    .override_count = ARRAY_SIZE(overrides),
						    .engines = router_engine_names() },
			   err);
}

static int check_audit(const struct invocation *invocation, struct error *err)
{
	struct config *config = load_settings(invocation, err);
	struct port_wish wish;
	struct mad_client client;

	if (!config)
		return -EINVAL;
	config_destroy(config);
	if (!strcmp(invocation_value(invocation, "output") ?: "", "-"))
		return error_set(err, -EINVAL,
				 "--output needs a file, as the standard output has the report");
	return query_parse_options(invocation, &wish, &client, err);
}

/*
 * The capture is written right after discovery, so that it exists even if the rest of the audit
 * fails.
 */
static json_t *run_audit(const struct invocation *invocation, const struct config *config)
{
	const char *path = invocation_value(invocation, "output");
	struct audit audit = { 0 };
	struct port_choice choice;
	struct port_wish wish;
	struct mad_client client;
	uint64_t m_key = 0;
	struct error err;
	int rc = path ? check_capture_path(path, &err) : 0;

	rc = rc ?: query_parse_options(invocation, &wish, &client, &err);
	rc = rc ?: query_read_m_key(invocation, &m_key, &err);
	rc = rc ?: port_select(&wish, &choice, &err);
	rc = rc
		     ?: audit_session_open(&audit.session, &choice, config, m_key,
					   invocation->errors, &err);
	if (rc)
		return error_from_errno(rc, &err);
	audit.report = json_object();
	rc = discover(&audit, &choice, &err);
	if (!rc && path)
		rc = save_capture(&audit.session.reader, path, &err);
	rc = rc ?: examine(&audit, &choice, &err);
	if (rc) {
		json_decref(audit.report);
		audit.report = error_from_errno(rc, &err);
	}
	view_put(audit.view);
	audit_session_close(&audit.session);
	return audit.report;
}

static json_t *answer_audit(const struct invocation *invocation)
{
	struct error err;
	struct config *config = load_settings(invocation, &err);

	/* Problems go into the report. Without this, each would also be logged as a warning. */
	log_set_level(LEVEL_ERROR);

	json_t *report = config ? run_audit(invocation, config) : error_json(ERROR_USAGE, err.text);

	config_destroy(config);
	return report;
}

static void show_routes(FILE *out, const json_t *answer)
{
	json_int_t holes = field_integer(answer, "all_routes.holes");
	json_int_t unknown = field_integer(answer, "all_routes.unknown");
	json_int_t count = field_integer(answer, "all_routes.count");

	if (!count || unknown == count) {
		fprintf(out, "Routes    not judged: %s\n",
			count ? "no table is known" : "no switch is in service");
		return;
	}
	fprintf(out, "Routes    %lld followed: %s, %s\n", count - unknown,
		holes ? count_at(answer, "all_routes.holes", "hole", "holes").text : "no hole",
		field(answer, "credit_loop") ? "a CREDIT LOOP" : "no credit loop");
	if (unknown)
		fprintf(out, "          INCOMPLETE: %s could not be followed\n",
			count_at(answer, "all_routes.unknown", "more route", "more routes").text);
	else if (!json_is_true(field(answer, "complete")))
		fputs("          INCOMPLETE: some nodes or tables could not be read\n", out);
}

static void show_bandwidth(FILE *out, const char *heading, const json_t *measured)
{
	if (measured)
		fprintf(out,
			"%-10s%.3f of the hosts' rate in random permutations, %.3f in shifts; mean "
			"hops %.2f\n",
			heading, json_number_value(field(measured, "random_bandwidth")),
			json_number_value(field(measured, "shift_bandwidth")),
			json_number_value(field(measured, "hops.mean")));
}

static void show_audit(FILE *out, const json_t *answer)
{
	const json_t *managers = field(answer, "managers");
	size_t problems = problems_count(answer, NULL);

	fprintf(out, "Read      from %s, with %s and nothing else\n", cell_at(answer, "port").text,
		count_at(answer, "gets", "Get", "Gets").text);
	fprintf(out, "Fabric    %s, %s, %s\n",
		count_at(answer, "switches", "switch", "switches").text,
		count_at(answer, "hosts", "adapter port", "adapter ports").text,
		count_at(answer, "links", "link", "links").text);
	for (size_t i = 0; i < json_array_size(managers); i++) {
		const json_t *manager = json_array_get(managers, i);

		fprintf(out, "Manager   %s, LID %s, priority %s, %s\n",
			format_place(field(manager, "place")).text, cell_at(manager, "lid").text,
			cell_at(manager, "priority").text, cell_at(manager, "state").text);
	}
	show_routes(out, answer);
	show_bandwidth(out, "Now", field(answer, "found"));
	show_bandwidth(out, "With weft", field(answer, "weft"));
	if (problems)
		fprintf(out, "Problems  %zu\n", problems);
	else
		fputs("Problems  none\n", out);
	problems_print_every_kind(out, answer);
}

static int audit_verdict(const json_t *answer)
{
	return json_is_true(field(answer, "complete")) && !problems_count(answer, "critical")
		       ? CLI_DONE
		       : CLI_FAILED;
}

static const char *const options[] = {
	"output=",     "port=",	   "guid=",	"m-key=", "m-key-file=",
	"timeout-ms=", "retries=", "max-smps=", NULL,
};

const struct command audit_command = {
	.name = "audit",
	.args = "[--output FILE]",
	.summary = "check a fabric under any manager, with Gets alone",
	.details = "  --output FILE                    also save a capture for weftsim\n"
		   "  --port DEVICE[:N], --guid GUID   the local port\n"
		   "  --m-key-file PATH, --m-key KEY   the M_Key; otherwise $WEFT_M_KEY\n"
		   "  --timeout-ms N, --retries N      for each packet (200 and 3)\n"
		   "  --max-smps N                     under way at once (" USUAL_MAX_SMPS ")\n",
	.options = options,
	.check = check_audit,
	.answer = answer_audit,
	.show = show_audit,
	.verdict = audit_verdict,
};
