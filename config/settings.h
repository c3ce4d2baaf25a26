/*
 * struct config: all the daemon's settings as plain data. config.h has the functions that load it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "config/name_map.h"
#include "config/policy.h"
#include "config/qos.h"
#include "util/manager_trust.h"

enum { CONFIG_MAX_ALLOWED_MANAGERS = MAX_TRUSTED_MANAGERS };
/* OpenSM's default SM_Key and SA key (osm_base.h), which is therefore no secret. */
enum { WELL_KNOWN_KEY = 1 };

/*
 * Special values of `link_speeds` and `link_widths`. Otherwise `link_speeds` counts from 1 for SDR
 * to 9 for XDR, and `link_widths` is the width, such as 4 for 4x.
 */
enum { LINK_MODES_KEEP = 0, LINK_SPEEDS_XDR = 9, LINK_MODES_ALL = 255 };

/* Each member that holds a setting has the name of its key in weft.yaml(5). */
struct config {
	uint64_t given; /* A bit for each option that a file or flag has set; see config_gives(). */

	/* Changing these settings needs a restart. */
	char *port; /* DEVICE or DEVICE:NUMBER; "" for the first port with a link. */
	uint64_t guid; /* The local port's GUID; 0 for any. */
	char *state_dir, *socket;
	uint64_t subnet_prefix;

	uint32_t priority, lmc;
	bool standby_only;
	uint32_t master_timeout_s; /* How long a standby waits for a master that does not answer. */
	char *routing; /* An engine's name, or a plug-in's path, which starts with "/". */
	char *routing_file; /* For the `file` engine; "" for none. */
	/*
	 * The loaded routing file or plug-in that `routing` and `routing_file` name, or NULL. The
	 * config holds one reference. config/ may not call routing/, so the program loads the
	 * engine and supplies the function that drops the reference.
	 */
	struct external_engine *external_engine;
	void (*put_external_engine)(struct external_engine *external_engine);
	char *expected_topology; /* "" for none. */
	/* The fabric in that file, or NULL. As with the engine, the program loads and frees it. */
	struct fabric *expected_cabling;
	void (*destroy_cabling)(struct fabric *fabric);
	char *metrics_listen; /* As listen_address_read() takes it; "" for no metrics. */
	char *scheduler_user; /* May announce jobs; "" for nobody. */
	uint32_t scheduler_uid; /* That user's ID; 0 if there is none, since root may do so anyway.
				 */
	uint32_t log_level; /* enum log_level */
	uint32_t sweep_interval_s; /* The time between light sweeps. */
	uint32_t counters_interval_s; /* 0 for never. */
	bool isolate_bad_links;
	uint32_t smp_timeout_ms, smp_retries, max_smps;
	uint32_t link_speeds, link_widths; /* The highest speed and width to enable. */

	/* Time codes: n means 4.096 us * 2^n. */
	uint32_t subnet_timeout; /* Also the SA's PacketLifeTime. */
	uint32_t switch_lifetime, head_of_queue_lifetime, leaf_head_of_queue_lifetime;

	/* The keys must never appear in a log line, an error message or config_print(). */
	uint64_t m_key; /* 0 for none. */
	uint64_t sm_key;
	uint64_t sa_key; /* 0 if not configured. */
	uint32_t m_key_protection, m_key_lease_s;
	uint64_t *allowed_managers; /* Port GUIDs. If there are none, any SM is allowed. */
	size_t allowed_manager_count;
	bool gives_allowed_managers; /* The file has this setting, even if as `any`. */

	struct policy *policy; /* From `partitions` or `partitions_file`. Holds one reference. */
	char *partitions_file, *node_name_map; /* "" for none. */
	struct name_map *names; /* From `node_name_map`; NULL for none. */
	struct qos qos;
	bool share_solicited_node_mlid;
	uint32_t max_rate_code; /* The SA gives out no higher rate code. */

	/* The IPoIB broadcast group. */
	uint32_t ipoib_mtu; /* Bytes. */
	uint32_t ipoib_rate; /* Payload Mb/s; the file gives the nominal Gb/s. */
};
