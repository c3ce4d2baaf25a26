/* The answers of `drain`, `undrain`, `port`, `led` and `forget`, for people. See show.h. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* For the list of drains, and for a change to it. */
void show_drains(FILE *out, const json_t *answer);
void show_port(FILE *out, const json_t *answer);
void show_led(FILE *out, const json_t *answer);
void show_forget(FILE *out, const json_t *answer);

/* The lines "Drained" and "Disabled" of the status, each only if it has something to list. */
void show_drain_lines(FILE *out, const json_t *answer);
/* Prints a line if the answer says that packets could be lost while the LFTs were rewritten. */
void show_loss(FILE *out, const json_t *answer);
void show_acknowledge(FILE *out, const json_t *answer);
void show_accept_cabling(FILE *out, const json_t *answer);
