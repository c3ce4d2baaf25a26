/* Changes the M_Key on several SMs, one SM at a time, as an administrator would. */
#pragma once

#include "tests/soak/harness/multi_sm.h"

/* Reloads the SM with that M_Key and protection level, and its other settings unchanged. */
void m_key_rotation_give_key(struct sm_instance *sm, uint64_t key, unsigned protection);
bool m_key_rotation_is_locked_out(const struct sm_instance *sm);
/*
 * Runs for `duration_ns`. There must never be two masters, and never be none for more than a few
 * seconds. Returns 0, or -EINVAL with the failure in `err`.
 */
int m_key_rotation_watch(struct multi_sm *multi_sm, uint64_t duration_ns, struct error *err);
/*
 * Sets, changes or removes the M_Key three times, on the SMs in random order, and sometimes while
 * the fabric is split. All SMs must be running and settled. There must be one master throughout, an
 * SM that lacks the key must report that it is locked out, and in the end every port must have the
 * key.
 */
int m_key_rotation_run(struct multi_sm *multi_sm, struct error *err);
