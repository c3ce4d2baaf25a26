/* weftctl's commands, given to a world's manager without a socket. Every call fails the test
 * itself. */
#pragma once

#include <jansson.h>

#include "tests/soak/harness/testbed.h"

struct client;

/* `words` is such as "drain spine1 --force". The command goes on while the world runs. */
struct client *client_send(struct testbed *testbed, const char *words);
bool client_has_answer(const struct client *client);
/* Runs the world until the answer has come, which the caller then owns. Frees the client. */
json_t *client_receive(struct client *client);
json_t *client_ask(struct testbed *testbed, const char *words);

/* These two release `answer`. `field` is a boolean in it. */
void client_assert_true(json_t *answer, const char *field);
void client_assert_refusal(json_t *answer, const char *part);
