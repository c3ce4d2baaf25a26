#include "ctl/show/show_why.h"

#include <string.h>

#include "ctl/findings.h"
#include "ctl/formats.h"

/* Up to this many nodes are each shown in full. Of a larger set, only this many in trouble are. */
enum { NODES_IN_FULL = 16, PROBLEMS_SHOWN = 32 };

static bool is_notice(const json_t *finding)
{
	return !strcmp(field_text(finding, "severity"), "notice");
}

static void show_last_seen(FILE *out, const json_t *seen)
{
	fputs("    Last seen", out);
	if (field(seen, "seconds_ago"))
		fprintf(out, " %s,",
			format_moment(time(NULL) - field_integer(seen, "seconds_ago")).text);
	fprintf(out, " cabled to %s\n", format_place(field(seen, "at")).text);
}

static void show_finding(FILE *out, const json_t *finding)
{
	finding_print(out, finding);
	if (!strcmp(field_text(finding, "touches"), "leaf"))
		fputs("    This is at the adapter's switch, or on that switch's uplinks.\n", out);
	finding_print_since(out, finding);
	if (field(finding, "last_seen.at"))
		show_last_seen(out, field(finding, "last_seen"));
	if (!field(finding, "cause"))
		finding_print_advice(out, finding);
}

static const char *verdict_on(const json_t *node, const json_t *answer)
{
	const json_t *finding;
	size_t i;

	if (!json_is_true(field(node, "present")))
		return "not on the fabric";
	if (json_is_true(field(node, "fine")))
		return field(answer, "routes") ? "nothing is wrong"
					       : "this manager knows of no fault";
	json_array_foreach (field(node, "findings"), i, finding)
		if (!is_notice(finding) && strcmp(field_text(finding, "touches"), "leaf") != 0)
			return "in trouble";
	return "its switch is in trouble";
}

static void show_heading(FILE *out, const json_t *node, const json_t *answer)
{
	const json_t *links = field(node, "links"), *link = json_array_get(links, 0);

	fprintf(out, "%s (%s): %s", format_name(field(node, "name")).text,
		cell_at(node, "guid").text, verdict_on(node, answer));
	if (link)
		fprintf(out, "; LID %s, ", cell_at(link, "lid").text);
	if (json_array_size(links) == 1)
		fprintf(out, "%s to %s", format_rate_name(link).text,
			format_place(field(link, "to")).text);
	else if (link)
		fprintf(out, "%zu links", json_array_size(links));
	fputc('\n', out);
}

/* A few nodes */

/* A problem that concerns several of the nodes is told in full only once. */
static void show_in_full(FILE *out, const json_t *answer, bool are_fine, json_t *told)
{
	const json_t *node, *finding;
	size_t i, j;

	json_array_foreach (field(answer, "nodes"), i, node) {
		if (json_is_true(field(node, "fine")) != are_fine)
			continue;
		show_heading(out, node, answer);
		json_array_foreach (field(node, "findings"), j, finding) {
			struct cell id = cell_at(finding, "id");

			if (field(finding, "id") && json_object_get(told, id.text))
				fprintf(out, "  %s %s, as above\n",
					cell_at(finding, "severity").text,
					cell_at(finding, "kind").text);
			else
				show_finding(out, finding);
			json_object_set_new(told, id.text, json_true());
		}
	}
}

/* Many nodes */

static const json_t *host_of(const json_t *node)
{
	return field(node, "host") ?: field(node, "name");
}

/* A host's adapters stand together, so this lists each host once. */
static void add_host(json_t *hosts, const json_t *node)
{
	json_t *name = json_string(format_name(host_of(node)).text);

	if (!json_equal(name, json_array_get(hosts, json_array_size(hosts) - 1)))
		json_array_append(hosts, name);
	json_decref(name);
}

/* Returns an object that has, under each problem's ID, the hosts that it concerns. */
static json_t *hosts_by_problem(const json_t *answer)
{
	json_t *hosts = json_object();
	const json_t *node, *finding;
	size_t i, j;

	json_array_foreach (field(answer, "nodes"), i, node)
		json_array_foreach (field(node, "findings"), j, finding) {
			struct cell id = cell_at(finding, "id");

			if (!json_object_get(hosts, id.text))
				json_object_set_new(hosts, id.text, json_array());
			add_host(json_object_get(hosts, id.text), node);
		}
	return hosts;
}

static void show_problems(FILE *out, const json_t *answer, json_t *told)
{
	const json_t *problems = field(answer, "problems"), *problem;
	json_t *hosts = hosts_by_problem(answer);
	size_t i, shown = 0, left = field_integer(answer, "unlisted_count");

	json_array_foreach (problems, i, problem) {
		struct cell id = cell_at(problem, "id"), touches = cell_at(problem, "touches");

		if (json_object_get(told, id.text))
			continue;
		if (shown == PROBLEMS_SHOWN) {
			left++;
			continue;
		}
		fputs(shown++		       ? ""
		      : json_object_size(told) ? "Further problems:\n"
					       : "Problems:\n",
		      out);
		finding_print(out, problem);
		finding_print_since(out, problem);
		if (json_object_get(hosts, id.text)) {
			fputs(strcmp(touches.text, "leaf") ? "    Touches "
							   : "    Touches the switch of ",
			      out);
			names_print(out, json_object_get(hosts, id.text));
			fputc('\n', out);
		} else {
			fprintf(out, "    Touches %s\n",
				strcmp(touches.text, "route") ? "the whole subnet"
							      : "the routes among these nodes");
		}
		finding_print_advice(out, problem);
	}
	if (left)
		fprintf(out, "  and %zu more; --json has them among each node's findings\n", left);
	json_decref(hosts);
}

/* Whether the finding is a fault that no problem accounts for, such as a host that is switched off.
 */
static bool stands_alone(const json_t *finding)
{
	return !is_notice(finding) && !field(finding, "id") && !field(finding, "cause");
}

static void show_other_faults(FILE *out, const json_t *answer)
{
	json_t *rest = json_array();
	const json_t *node, *finding;
	size_t i, j, count = 0;

	json_array_foreach (field(answer, "nodes"), i, node) {
		bool is_first = true;

		json_array_foreach (field(node, "findings"), j, finding) {
			if (!stands_alone(finding))
				continue;
			count += is_first;
			if (count > NODES_IN_FULL) {
				add_host(rest, node);
				break;
			}
			if (is_first)
				show_heading(out, node, answer);
			is_first = false;
			show_finding(out, finding);
		}
	}
	if (json_array_size(rest)) {
		fprintf(out, "%zu more nodes are in trouble, of ", count - NODES_IN_FULL);
		names_print(out, rest);
		fputc('\n', out);
	}
	json_decref(rest);
}

static void show_sum(FILE *out, const json_t *answer)
{
	json_t *hosts = json_array(), *troubled = json_array();
	const json_t *node;
	size_t i, absent = 0, of_hosts = 0;

	json_array_foreach (field(answer, "nodes"), i, node) {
		add_host(hosts, node);
		if (!json_is_true(field(node, "fine")))
			add_host(troubled, node);
		absent += !json_is_true(field(node, "present"));
		of_hosts += field(node, "host") != NULL;
	}
	if (of_hosts == i)
		fprintf(out, "%s: %zu host%s with %zu adapters", cell_at(answer, "health").text,
			json_array_size(hosts), json_array_size(hosts) == 1 ? "" : "s", i);
	else
		fprintf(out, "%s: %zu nodes", cell_at(answer, "health").text, i);
	if (absent)
		fprintf(out, " (%zu absent)", absent);
	if (field(answer, "routes"))
		fprintf(out, "; the routes among them use %s and %s between switches.\n",
			count_at(answer, "routes.leaves", "leaf", "leaves").text,
			count_at(answer, "routes.links", "link", "links").text);
	else
		fputs("; this manager has programmed no routes, so ask the master.\n", out);
	if (json_array_size(troubled) && json_array_size(hosts) > 1) {
		fputs("  A fault touches ", out);
		names_print(out, troubled);
		if (json_array_size(troubled) < json_array_size(hosts))
			fprintf(out, "; none was found at the other %zu",
				json_array_size(hosts) - json_array_size(troubled));
		fputs(".\n", out);
	}
	json_decref(hosts);
	json_decref(troubled);
}

/* Either */

static void show_faults_of_the_set(FILE *out, const json_t *answer)
{
	if (json_array_size(field(answer, "unknown"))) {
		fputs("Never seen on this fabric: ", out);
		names_print(out, field(answer, "unknown"));
		fputs("\n    To do: Check those hosts' power, cables and descriptions. A name with "
		      "spaces needs quotes.\n",
		      out);
	}
	if (field(answer, "separated"))
		fprintf(out,
			"No partition joins some of these hosts; for one, those of %s and %s\n    "
			"To do: If they must talk, put them in one partition, as full members.\n",
			format_place(field(answer, "separated.from")).text,
			format_place(field(answer, "separated.to")).text);
	if (field(answer, "routes.first_unreached"))
		fprintf(out, "No route leads to %s of these nodes; for one, from %s to %s\n",
			count_at(answer, "routes.unreached_lids", "LID", "LIDs").text,
			format_place(field(answer, "routes.first_unreached.from")).text,
			format_place(field(answer, "routes.first_unreached.to")).text);
	if (field(answer, "routes.first_unknown"))
		fprintf(out,
			"The routes to %s of these nodes are not known; for one, from %s to %s\n",
			count_at(answer, "routes.unknown_lids", "LID", "LIDs").text,
			format_place(field(answer, "routes.first_unknown.from")).text,
			format_place(field(answer, "routes.first_unknown.to")).text);
}

static void show_last_event(FILE *out, const json_t *answer)
{
	fprintf(out,
		"It is not on the fabric, and has not been since weftd started.\n"
		"  Last in the history, at %s: ",
		cell_at(answer, "last_event.time").text);
	text_print(out, field_text(answer, "last_event.message"));
	fputs("\n    To do: Check its power and its cables.\n", out);
}

void show_why(FILE *out, const json_t *answer)
{
	size_t count = json_array_size(field(answer, "nodes"));
	json_t *told = json_object();

	show_faults_of_the_set(out, answer);
	if (count <= NODES_IN_FULL) {
		show_in_full(out, answer, false, told);
		show_problems(out, answer, told);
		show_in_full(out, answer, true, told);
	} else {
		show_problems(out, answer, told);
		show_other_faults(out, answer);
	}
	if (count > 1)
		show_sum(out, answer);
	if (field(answer, "last_event"))
		show_last_event(out, answer);
	json_decref(told);
}
