#include "tests/unit/daemon/control_rig.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/request_line.h"
#include "daemon/record/record_drains.h"
#include "daemon/record/record_jobs.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { NODES_PER_SWITCH = 1 + HOSTS_PER_SWITCH, TO_PREVIOUS = 3, TO_NEXT = 4, PATIENCE = 10000 };

struct rig rig;
static struct record_keeper keeper;

const struct sweep_status *manager_status(struct manager *manager)
{
	return &manager->status;
}

struct view *manager_view(struct manager *manager)
{
	return manager->view;
}

struct evidence manager_evidence(struct manager *manager)
{
	struct evidence evidence = manager->evidence;

	evidence.view = manager->view;
	evidence.status = &manager->status;
	evidence.problems = &manager->problems;
	return evidence;
}

const struct counters *manager_counters(const struct manager *manager)
{
	static const struct counters none;

	return &none;
}

const struct config *manager_config(const struct manager *manager)
{
	static const struct config defaults = { .max_rate_code = 63,
						.scheduler_uid = RIG_SCHEDULER_UID };

	return &defaults;
}

const struct groups *manager_groups(const struct manager *manager)
{
	return manager->groups;
}

struct problems *manager_problems(struct manager *manager)
{
	return &manager->problems;
}

void manager_clear_counters(struct manager *manager, const uint64_t *ports)
{
}

uint64_t manager_request_sweep(struct manager *manager)
{
	rig.sweeps_requested++;
	/* The count is as if a sweep were already under way. */
	return manager->status.full_sweeps + 2;
}

uint64_t manager_request_rebalance(struct manager *manager)
{
	rig.rebalances_requested++;
	return manager->status.rebalances + 1;
}

void manager_set_yielding(struct manager *manager, bool yielding)
{
	manager->status.yielding = yielding;
}

struct view *manager_readback(struct manager *manager, struct error *err)
{
	struct view *readback = manager->readback;

	manager->readback = NULL;
	error_format(err, "our port has no link");
	return readback;
}

bool manager_standby_lags(const struct manager *manager)
{
	return false;
}

char *manager_standbys_lacking(const struct manager *manager)
{
	return NULL;
}

struct record_keeper *manager_record_keeper(struct manager *manager)
{
	return &keeper;
}

struct cabling_watch *manager_cabling_watch(struct manager *manager)
{
	return NULL;
}

void manager_forget(struct manager *manager, uint64_t guid)
{
	fail_msg("the rig knows no manager");
}

struct sweep *manager_sweep(struct manager *manager)
{
	return NULL;
}

struct record_drains *manager_record_drains(struct manager *manager)
{
	static struct record_drains empty;

	return &empty;
}

struct record_jobs *manager_record_jobs(struct manager *manager)
{
	static struct job_list none = { .references = 1 };
	static struct record_jobs empty = { .latest.list = &none };

	return &empty;
}

static void offload(struct control_host *host, struct sm_job *job)
{
	assert_null(rig.job);
	rig.job = job;
}

static uint64_t reload(struct control_host *host)
{
	rig.reloads++;
	error_format(&host->reload_refusal, "%s", rig.reload_refusal ?: "");
	return ++host->reloads_ended;
}

static void wake(struct control_host *host)
{
	rig.wakes++;
}

static const char *port_name(struct control_host *host)
{
	return rig.port_name;
}

static uint32_t add_node(struct fabric *fabric, enum node_type type, unsigned number)
{
	bool is_switch = type == NODE_SWITCH;
	uint64_t guid = is_switch ? SWITCH_GUID + number : HOST_GUID + 2 * number;
	uint32_t node = fabric_add_node(fabric, guid, type, is_switch ? TO_NEXT : 1);
	uint32_t end = fabric_port_at(fabric, node, !is_switch);

	snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE,
		 is_switch ? "leaf%u" : "host%u HCA-1", number);
	fabric_set_port_guid(fabric, end, guid + !is_switch);
	fabric_edit_endpoint(fabric, end)->lid = node + 1;
	return node;
}

static void cable(struct fabric *fabric, uint32_t a, uint32_t b)
{
	fabric_connect(fabric, a, b);
	for (int end = 0; end < 2; end++) {
		struct port *port = &fabric->ports[end ? a : b];

		port->state = PORT_ACTIVE;
		port->width = 4;
		port->speed = SPEED_EDR;
		port->mtu = 4096;
		port->data_vls = 8;
	}
}

static struct plan *route_chain(unsigned switches)
{
	uint32_t nodes = switches * NODES_PER_SWITCH;
	struct plan *plan = plan_create(switches, (nodes | (LFT_BLOCK_SIZE - 1)) + 1);

	plan->engine = "fattree";
	for (unsigned sw = 0; sw < switches; sw++) {
		plan->lft[sw] = lft_create(plan->lid_count);
		for (uint32_t node = 0; node < nodes; node++) {
			unsigned home = node / NODES_PER_SWITCH;
			uint8_t away = home < sw ? TO_PREVIOUS : TO_NEXT;

			plan->lft[sw]->port[node + 1] = home == sw ? node % NODES_PER_SWITCH : away;
		}
	}
	return plan;
}

void rig_publish(unsigned switches)
{
	struct fabric *fabric = fabric_create();
	struct plan *plan = route_chain(switches);

	for (unsigned sw = 0; sw < switches; sw++) {
		uint32_t leaf = add_node(fabric, NODE_SWITCH, sw);

		for (unsigned i = 0; i < HOSTS_PER_SWITCH; i++) {
			uint32_t host = add_node(fabric, NODE_ADAPTER, sw * HOSTS_PER_SWITCH + i);

			cable(fabric, fabric_port_at(fabric, leaf, i + 1),
			      fabric_port_at(fabric, host, 1));
		}
		if (sw)
			cable(fabric, fabric_port_at(fabric, leaf, TO_PREVIOUS),
			      fabric_port_at(fabric, leaf - NODES_PER_SWITCH, TO_NEXT));
	}
	memcpy(fabric->nodes[fabric->node_count - 1].description, HOSTILE_DESCRIPTION,
	       sizeof(HOSTILE_DESCRIPTION));
	fabric->own_port = fabric_port_at(fabric, 1, 1);
	view_put(rig.manager.view);
	rig.manager.view = view_create(fabric, plan);
	rig.manager.problems.fabric = fabric;
	plan_put(plan);
}

struct group *rig_add_group(const char *mgid, uint32_t mlid_index)
{
	struct group_params params = {
		.qkey = 0xb1b, .rate_mbps = 10000, .pkey = 0xffff, .mtu = 2048
	};

	assert_int_equal(inet_pton(AF_INET6, mgid, params.mgid), 1);
	return groups_add(rig.manager.groups, &params, mlid_index);
}

static struct config *read_config(struct control_host *host, struct error *err)
{
	static const char *const engines[] = { "auto", NULL };

	return config_load(&(struct config_source){ .engines = engines }, err);
}

static uint64_t now_us(struct sm_io *io)
{
	return 0;
}

static void add_partition_mgr(void)
{
	static struct sm_io io = { .now_us = now_us };
	struct partition_mgr_context context = { &keeper, .problems = &rig.manager.problems };
	struct error err;

	rig.host.read_config = read_config;
	rig.config = read_config(&rig.host, &err);
	assert_int_equal(record_keeper_load(&keeper, &io, NULL, context.problems, &err), 0);
	rig.host.partition_mgr = partition_mgr_create(&context, rig.config, &err);
	assert_non_null(rig.host.partition_mgr);
}

struct control *rig_open(const char *path, struct error *err)
{
	return control_open(rig.host.base, rig.calls, path, err);
}

int rig_setup(void **state)
{
	struct error err;

	rig = (struct rig){
		.host = { event_base_new(), &rig.manager, reload, wake, offload, port_name },
		.manager.status = { SM_MASTER, "", .subnet_up = true, .phase = "idle", .sweeps = 3,
				    .last_sweep_us = 12500, .longest_stall_us = 2100,
				    .smp_gets = 100, .smp_sets = 50, .smp_timeouts = 1 },
		.manager.groups = groups_create(),
		.directory = "/tmp/weft-test-XXXXXX",
		.port_name = "mlx5_0:1",
	};
	rig_publish(3);
	add_partition_mgr();
	assert_non_null(mkdtemp(rig.directory));
	assert_int_equal(chmod(rig.directory, 0755), 0);
	snprintf(rig.path, sizeof(rig.path), "%s/weftd.sock", rig.directory);
	rig.host.handlers = command_handlers;
	rig.calls = call_queue_create(&rig.host);
	rig.control = rig_open(rig.path, &err);
	assert_non_null(rig.control);
	return 0;
}

int rig_teardown(void **state)
{
	control_close(rig.control);
	call_queue_destroy(rig.calls);
	partition_mgr_destroy(rig.host.partition_mgr);
	record_keeper_release(&keeper);
	config_destroy(rig.config);
	event_base_free(rig.host.base);
	view_put(rig.manager.view);
	groups_destroy(rig.manager.groups);
	problems_release(&rig.manager.problems);
	return rmdir(rig.directory); /* Fails if the socket was left behind. */
}

void rig_run(unsigned passes)
{
	while (passes--)
		assert_true(event_base_loop(rig.host.base, EVLOOP_ONCE | EVLOOP_NONBLOCK) >= 0);
}

int rig_connect(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", rig.path);
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	rig_run(1);
	return fd;
}

void rig_send(int fd, const char *text)
{
	assert_int_equal(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

/* Takes bytes up to a newline and no further. Returns their number, or 0 after a hangup. */
static size_t receive_some(int fd, char *buffer, size_t size)
{
	ssize_t got;

	for (unsigned passes = 0; (got = recv(fd, buffer, size, MSG_PEEK)) < 0; passes++) {
		if (errno == ECONNRESET)
			return 0;
		assert_true(passes < PATIENCE);
		rig_run(1);
	}

	const char *newline = memchr(buffer, '\n', got);

	return got ? recv(fd, buffer, newline ? newline + 1 - buffer : got, 0) : 0;
}

json_t *rig_receive(int fd)
{
	size_t length = 0, capacity = 0, got;
	char *line = NULL;
	json_t *answer = NULL;

	do {
		GROW(line, capacity, length + BUFSIZ);
		got = receive_some(fd, line + length, BUFSIZ);
		length += got;
	} while (got && line[length - 1] != '\n');
	if (got) {
		for (size_t i = 0; i + 1 < length; i++)
			assert_in_range(line[i], ' ', '~');
		answer = json_loadb(line, length, JSON_REJECT_DUPLICATES, NULL);
		assert_true(json_is_object(answer));
	}
	free(line);
	return answer;
}

json_t *rig_ask(const char *command, const char *argument)
{
	json_t *request = json_pack("{s:s, s:[s*]}", "command", command, "args", argument);
	int fd = rig_connect();

	assert_int_equal(json_dumpfd(request, fd, 0), 0);
	rig_send(fd, "\n");
	json_decref(request);

	json_t *answer = rig_receive(fd);

	close(fd);
	return answer;
}

static char *with_double_quotes(const char *json)
{
	char *text = xstrdup(json);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	return text;
}

json_t *rig_call(unsigned permissions, const char *request)
{
	struct call call = { .host = &rig.host };
	struct evbuffer *out = evbuffer_new();
	char *line = with_double_quotes(request);

	request_line_start(&call, &(struct caller){ permissions, "root", "root" }, line,
			   strlen(line));
	assert_true(!call.finish || call.finish(&call));
	call_end(&call);
	while (!reply_write_piece(&call.reply, out))
		continue;
	reply_release(&call.reply);

	json_t *answer = json_loadb((const char *)evbuffer_pullup(out, -1),
				    evbuffer_get_length(out), 0, NULL);

	evbuffer_free(out);
	free(line);
	return answer;
}

void assert_fields(const json_t *value, const char *expected)
{
	char *text = with_double_quotes(expected);
	json_t *fields = json_loads(text, 0, NULL), *wanted;
	const char *key;

	assert_true(json_is_object(fields));
	json_object_foreach (fields, key, wanted)
		if (!json_equal(json_object_get(value, key), wanted))
			fail_msg("%s differs: %s is not %s", key, json_dumps(value, 0), text);
	json_decref(fields);
	free(text);
}

void assert_answer(json_t *answer, const char *expected)
{
	assert_fields(answer, expected);
	json_decref(answer);
}

void assert_refusal(json_t *answer, const char *part)
{
	assert_int_equal(json_object_size(answer), 2);
	assert_true(json_is_string(json_object_get(answer, "code")));
	assert_contains(json_string_value(json_object_get(answer, "error")) ?: "", part);
	json_decref(answer);
}

void assert_code(json_t *answer, const char *code)
{
	assert_string_equal(json_string_value(json_object_get(answer, "code")) ?: "", code);
	assert_refusal(answer, "");
}
