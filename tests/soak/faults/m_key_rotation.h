/* Changes of the M_Key among several managers. */
#pragma once

#include "tests/soak/harness/multi_sm.h"

/* Reloads the member with that key, and otherwise the settings that it has. */
void m_key_rotation_give_key(struct sm_instance *sm, uint64_t key, unsigned protection);
bool m_key_rotation_is_locked_out(const struct sm_instance *sm);
/*
 * Runs for a while, in which there must never be two masters, nor for long none. Returns 0, or
 * -EINVAL and the fault.
 */
int m_key_rotation_watch(struct multi_sm *multi_sm, uint64_t duration_ns, struct error *err);
/*
 * For a council at rest, with all members running. Sets, changes or removes the key a few times, on
 * the members in any order, and now and then across a split. There is one master throughout,
 * whoever could not write says so, and in the end every port has the key.
 */
int m_key_rotation_run(struct multi_sm *multi_sm, struct error *err);
