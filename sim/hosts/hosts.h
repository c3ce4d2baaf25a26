/*
 * Adapter ports that behave like Linux with IPoIB: when one turns Active, or is told to reregister,
 * it joins the broadcast group and then the other groups, asks for paths, and checks the answers.
 */
#pragma once

#include "sim/hosts/types.h"
#include "sim/kernel/kernel.h"

struct sim_hosts;

/* Starts every adapter port but the aggregation nodes. Destroy it before the kernel. */
struct sim_hosts *sim_hosts_create(struct sim *sim, struct sim_kernel *kernel,
				   const struct sim_host_options *options);
void sim_hosts_destroy(struct sim_hosts *hosts);

struct sim_host_stats sim_hosts_stats(const struct sim_hosts *hosts);
/* The MLID that the port was given for its broadcast group, or 0. */
uint16_t sim_host_broadcast_mlid(const struct sim_hosts *hosts, uint32_t port);
/* The same for its interface in that partition, be it the parent or a child. */
uint16_t sim_host_broadcast_mlid_in(const struct sim_hosts *hosts, uint32_t port, uint16_t pkey);
/* Has every joined host look up one more peer now. */
void sim_hosts_ask_paths(struct sim_hosts *hosts);
/* Takes the port's interface down and up, as an administrator may: it leaves and joins again. */
void sim_host_restart(struct sim_hosts *hosts, uint32_t port);
