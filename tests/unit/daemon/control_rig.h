/*
 * The control socket in a temporary directory, in front of a fake manager. The fake defines
 * manager.h's calls, so this is built into each test that uses it and stays out of libtests.a.
 */
#pragma once

#include <jansson.h>

#include "daemon/control/control.h"

#define HOSTILE_DESCRIPTION "<script>\"\n{}\x1b[2J\xff\xc0"
#define HOSTILE_NAME "<script>\"\\x0a{}\\x1b[2J\\xff\\xc0"

enum { SWITCH_GUID = 0x100, HOST_GUID = 0x10000, HOSTS_PER_SWITCH = 2 };

struct manager {
	struct sweep_status status;
	struct view *view, *readback;
	struct evidence evidence; /* A test sets the optional members, such as `counters`, here. */
	struct groups *groups;
	struct problems problems;
};

enum { RIG_SCHEDULER_UID = 64030 };

struct rig {
	struct control_host host;
	struct manager manager;
	struct call_queue *calls;
	struct control *control;
	struct config *config;
	char directory[32], path[64];

	const char *port_name;
	/* The text with which a reload is refused; NULL to accept it. */
	const char *reload_refusal;
	unsigned reloads, wakes, sweeps_requested, rebalances_requested;
	struct sm_job *job; /* The job that a command has offloaded, for the test to run. */
};

extern struct rig rig;

/* For cmocka. The rig starts as a master that has published rig_publish(3). */
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/*
 * Publishes a routed chain of switches, leaf0 onwards, each joined by its port 4 to the next one's
 * port 3, with hosts on ports 1 and 2. Nodes and LIDs (from 1) go leaf0, "host0 HCA-1",
 * "host1 HCA-1", leaf1 and so on. The last host has the hostile description.
 */
void rig_publish(unsigned switches);
struct group *rig_add_group(const char *mgid, uint32_t mlid_index);

/* Runs passes of the event loop, without blocking. */
void rig_run(unsigned passes);
int rig_connect(void);
void rig_send(int fd, const char *text);
/* Runs the loop until a line has come, and parses it. NULL if the daemon hangs up first. */
json_t *rig_receive(int fd);
/* One request on a connection of its own. `argument` may be NULL. */
json_t *rig_ask(const char *command, const char *argument);

/* One request from a caller with these permissions, without the socket. Write ' for " in it. */
json_t *rig_call(unsigned permissions, const char *request);
/* As control_open(), for the rig's call queue. */
struct control *rig_open(const char *path, struct error *err);

/* `expected` is JSON with ' for ". An object may have more fields than it lists. */
void assert_fields(const json_t *value, const char *expected);
/* These three release `answer`. */
void assert_answer(json_t *answer, const char *expected);
void assert_refusal(json_t *answer, const char *part);
void assert_code(json_t *answer, const char *code);
