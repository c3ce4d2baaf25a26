/*
 * Adapter ports that behave like Linux with IPoIB. When a port turns Active or gets
 * ClientReregister, its host joins the broadcast group and then the other groups, asks for
 * PathRecords, and checks the SA's responses.
 */
#pragma once

#include "sim/hosts/types.h"
#include "sim/kernel/kernel.h"

struct sim_hosts;

/* Whether the port is an adapter's, and not that of an aggregation node inside a switch. */
bool sim_is_host_port(const struct fabric *fabric, uint32_t port);
/*
 * Runs a host on every adapter port, except on the aggregation nodes inside switches. Destroy the
 * hosts before the kernel.
 */
struct sim_hosts *sim_hosts_create(struct sim *sim, struct sim_kernel *kernel,
				   const struct sim_host_options *options);
void sim_hosts_destroy(struct sim_hosts *hosts);
/* Runs hosts on the adapters that sim_add_node() has added. Call sim_kernel_follow() first. */
void sim_hosts_follow(struct sim_hosts *hosts);

struct sim_host_stats sim_hosts_stats(const struct sim_hosts *hosts);
/* The MLID that the port was given for its broadcast group, or 0. */
uint16_t sim_host_broadcast_mlid(const struct sim_hosts *hosts, uint32_t port);
/* The broadcast MLID of the port's parent or child interface in that partition, or 0. */
uint16_t sim_host_broadcast_mlid_in(const struct sim_hosts *hosts, uint32_t port, uint16_t pkey);
/* Makes every host that has joined its groups ask for one more PathRecord now. */
void sim_hosts_ask_paths(struct sim_hosts *hosts);
/* Takes the port's parent interface down and up, so that it leaves its groups and joins again. */
void sim_host_restart(struct sim_hosts *hosts, uint32_t port);
