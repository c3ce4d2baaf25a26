/*
 * Gives weftctl's commands to a testbed's SM directly, without a socket. On an error, these
 * functions fail the test.
 */
#pragma once

#include <jansson.h>

#include "tests/soak/harness/testbed.h"

struct client;

/* Starts a command, such as "drain spine1 --force". It makes progress while the testbed runs. */
struct client *client_send(struct testbed *testbed, const char *words);
/* The same for any SM of the testbed. */
struct client *client_send_to(struct testbed *testbed, struct sm_harness *harness,
			      const char *words);
bool client_has_answer(const struct client *client);
/* Runs the testbed until the command answers, and frees the client. The caller owns the answer. */
json_t *client_receive(struct client *client);
/* Gives up on the answer, and frees the client. */
void client_hang_up(struct client *client);
json_t *client_ask(struct testbed *testbed, const char *words);

/*
 * Both assertions release `answer`. `field` names a boolean member, and `part` a piece of the error
 * message.
 */
void client_assert_true(json_t *answer, const char *field);
void client_assert_refusal(json_t *answer, const char *part);
