/*
 * The survey is the sweep's working copy of the fabric: the shared model, each attribute as last
 * read, what is stale, and how far each port has been programmed. All parts of the sweep share one
 * survey. A trap or a timeout never edits the model. It marks a port stale, and discovery reads it.
 */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/duplicates.h"
#include "fabric/fabric.h"
#include "fabric/fabric_event.h"
#include "fabric/problems.h"
#include "mad/window.h"
#include "sweep/discover/flaps.h"
#include "sweep/m_keys.h"
#include "util/log.h"

/* What discovery must still read of a port, in the order of reading. */
enum stale {
	STALE_SWITCH = 1 << 0, /* SwitchInfo; if that reports a change, its ports too. */
	STALE_NODE = 1 << 1, /* NodeInfo. */
	STALE_CHANGE_BIT = 1 << 2, /* PortStateChange must be cleared. */
	STALE_INFO = 1 << 3, /* PortInfo. */
	STALE_PORTS = 1 << 4, /* Every external port of this switch. */
	STALE_DESCRIPTION = 1 << 5,
	STALE_PEER = 1 << 6, /* NodeInfo of the node at the cable's other end. */
	/*
	 * The port was read before PortStateChange was cleared, so it may have changed unseen. On
	 * port 0, this stands for all external ports.
	 */
	STALE_SINCE_READ = 1 << 7,
	/* PortInfo, to check only PortState, because a request across this link has timed out. */
	STALE_STATE = 1 << 8,
};

/*
 * Values of smp_request.route. ROUTE_TO_AGENT is the directed route to the target's agent, and
 * ROUTE_LOCAL has no hops. Any other value is the index of the port by which the request leaves the
 * last known node.
 */
#define ROUTE_TO_AGENT UINT32_MAX
#define ROUTE_LOCAL (UINT32_MAX - 1)

/* Reasons to start a round or an election; see survey_request(). */
enum reason {
	REASON_COMPARE, /* Something was read again, and may no longer be as we programmed it. */
	REASON_WRITE, /* There is something to write. */
	REASON_SETTINGS, /* Settings that are written to ports have changed. */
	REASON_ROUTE, /* Links, rates or LIDs differ from those that were last planned for. */
	REASON_REPAIR, /* Routes in force are broken. */
	REASON_MANAGERS, /* A port has set or cleared IsSM, or its SM may have changed. */
	REASON_OTHER_MASTER, /* Another master may have written since we read the fabric. */
	/* A cable moved unnoticed, or another SM wrote, so no table can be trusted. */
	REASON_DISTRUST,
	REASON_COUNT
};

/* A port has at most one problem at a time. */
enum port_problem {
	PORT_FINE,
	PORT_MUTE,
	PORT_BAD_REPLY,
	PORT_DUPLICATE,
	PORT_TOO_FAR,
	PORT_STUCK,
	PORT_TOO_SMALL,
};

/* The kinds of write that failed at a port. They are not tried again before its retry_ms. */
enum write_failure {
	FAILED_AGENT = 1 << 0, /* End ports: the agent was silent, which stops all its writes. */
	FAILED_INFO = 1 << 1,
	FAILED_KEYS = 1 << 2,
	FAILED_ARBITRATION = 1 << 3,
	FAILED_LFT = 1 << 4, /* This and the next two are noted at a switch's port 0. */
	FAILED_MFT = 1 << 5,
	FAILED_SL2VL = 1 << 6,
};

/* Discovery's state of a port. */
struct port_reads {
	uint16_t stale; /* enum stale */
	uint16_t latest; /* The read that was begun last; 0 once none is left. */
	uint8_t failures; /* Failed reads; see sweep/discover/read_failures.h. */
	/* Times that NodeInfo from behind the port contradicted the model. */
	uint8_t contradictions;
	bool listed : 1; /* The port is in survey.stale or survey.deferred. */
	bool reading : 1;
	bool probing : 1; /* A Get(NodeInfo) for whatever is behind the port is under way. */
	bool just_failed : 1; /* End ports: a read has just failed, so the rest are deferred. */
	bool dr_avoided : 1; /* Directed routes avoid arriving by this port. */
	/* The port got a Set. PortStateChange must be read to confirm that no cable had moved. */
	bool write_unconfirmed : 1;
	/* The far end's Get(NodeInfo) confirms this link, so this end sends none. */
	bool checked_by_peer : 1;
	/* Since its link last came up, this end has been read and the far end identified. */
	bool confirmed : 1;
	bool unchecked : 1; /* A full sweep waits for this port's PortInfo. */
};

/* Whether the port and its agent are well. */
struct port_health {
	/*
	 * How often the agent has lately come back from being mute or unidentified. Each time
	 * doubles the interval between pings.
	 */
	uint8_t mute_count;
	uint8_t problem; /* enum port_problem */
	bool doubtful : 1; /* End ports: the agent's last read failed. */
	bool mute : 1; /* End ports: the agent is left alone until it answers a ping. */
	/* End ports: the performance agent is silent, so the light sweep pings this one once. */
	bool is_suspect : 1;
	/* The node behind this port is mute or was refused, and is left alone too. */
	bool unidentified : 1;
	/* The agent refuses Get(PortInfo). The port is in service, so its last PortInfo is kept. */
	bool refuses_info : 1;
	/* `unidentified` is the far agent's fault; see read_failures_blame_peer(). */
	bool blames_peer : 1;
	bool was_active : 1;
	/* The port has Active virtual ports; see sweep/discover/virtual_ports.h. */
	bool has_vports : 1;
	bool is_admin_down : 1; /* An administrator is taking its link down, which is no flap. */
	/* Its speed and width have been read since link_health_check() last took them. */
	bool rate_is_stale : 1;
	/* Its enabled speeds or widths have changed since its link trained. */
	bool modes_changed : 1;
};

/* How far a port has been programmed. */
struct port_writes {
	uint32_t retry_ms; /* When `failed` expires; the low bits of the clock. */
	/*
	 * Sets of enum write_failure. `failed` holds writes back until retry_ms. `failed_before`
	 * has every kind that has failed since the port last worked.
	 */
	uint8_t failed, failed_before;
	uint8_t failures; /* Rounds in a row in which a write to the port has failed. */
	bool admitted : 1; /* Its link is planned for; see sweep/discover/admission.h. */
	bool ready : 1; /* The port is as it was when the round began, so it may be written. */
	bool lagging : 1; /* End ports: a step went on without its replies, which are still due. */
	bool checked : 1; /* The last PortInfo was compared with the settings, and needs no Set. */
	bool settled : 1; /* Our settings were acknowledged, whatever the agent echoes. */
	/* `settled` was assumed, because the settings are as at our last clean stop. */
	bool trusted : 1;
	/* We took the link Down. Until it is Active, a new MTU or VLs cause no second restart. */
	bool restarted_link : 1;
	bool needs_reregister : 1;
	bool keys_known : 1; /* Its P_Key table has been read. */
	bool keyed : 1; /* Its P_Key table is what the policy wants. */
	bool arbitrated : 1; /* Its VLArb tables, and an adapter's SL2VL, are written. */
	bool guids_written : 1; /* Its alias GUIDs are in place. */
};

/* What is known of the port's FDR10 from NVIDIA's ExtendedPortInfo, since the link last trained. */
struct fdr10_state {
	bool known : 1, supported : 1, enabled : 1, active : 1;
	bool was_set : 1;
	/* End ports: the state of ExtendedPortInfo requests for all ports of this agent. */
	bool is_due : 1, asking : 1, is_silent : 1;
};

struct survey_port {
	bool known; /* Its PortInfo has been read; see survey_port_info(). */
	struct fdr10_state fdr10;
	struct port_reads reads;
	struct port_health health;
	struct port_writes writes;
};

/* The stages of a switch's admission; see sweep/discover/admission.h. */
enum switch_stage {
	SWITCH_FOUND, /* It may be another master's, so it is only read. */
	SWITCH_WRITABLE, /* We have won an election since, so we may clear its PortStateChange. */
	SWITCH_ADMITTED,
};

/* See sweep/discover/adaptive_routing.h. */
struct adaptive_state {
	uint32_t table_epoch; /* The switch's table_epoch when it was last asked. */
	uint8_t features; /* enum adaptive_feature: those that are on. */
	/*
	 * While the switch is being asked: the features found on so far, and those still to ask
	 * for.
	 */
	uint8_t found, unasked;
	bool asking, is_first_look, unanswered;
	bool is_reported; /* The switch has been reported as a problem. */
	/*
	 * The LFT that was read does not show how the switch forwards. The next round clears the
	 * flag.
	 */
	bool lft_is_unreliable;
};

struct survey_switch {
	struct switch_info info; /* If `known`. */
	struct adaptive_state adaptive;
	/* The exit port of its directed route's last hop; NO_INDEX for our own switch. */
	uint32_t via;
	uint32_t table_epoch; /* Counts the times it may have lost or changed its tables. */
	/* When the switch last lost a link to another; 0 once its neighbours are marked stale. */
	uint64_t lost_link_us;
	uint8_t hops;
	uint8_t stage; /* enum switch_stage */
	uint8_t scans; /* Times in this stage that PortStateChange made discovery read its ports. */
	bool known;
	bool is_read; /* Discovery has done all that this stage waits for. */
	bool live; /* It has an Active link. */
	bool may_have_restarted; /* A link of it dropped, and none has been seen Active since. */
	/* Its links have changed since port 0 was read. The light sweep reads that port. */
	bool port0_is_stale;
	bool touched; /* Its PortStateChange must be read when the round ends. */
	bool left_behind; /* A step has gone on without it since the last round began. */
	bool lossy; /* See slow_agents_judge_switch(). */
	/* This round leaves its tables alone, because a write failed or it is too slow. */
	bool skipped;
};

/* The rates that an administrator has accepted for slow links. Starts zeroed. */
struct accepted_rates {
	struct guid_map hashes; /* Of a port, a width and a speed. */
	uint64_t digest; /* Their sum. */
};

/* See sweep/discover/link_health.h. */
struct link_health {
	struct accepted_rates accepted;
	/* By the lower index of a link's two ports. An entry stays while its link is down. */
	struct seen_link *links;
	size_t capacity;
	uint32_t reported_count; /* The links that some problem names. */
	bool is_postponed;
};

struct index_list {
	uint32_t *at;
	size_t count, capacity;
};

/* A port whose next read waits. */
struct deferral {
	uint32_t port;
	uint32_t awaited; /* A port that should be read first, or NO_INDEX. */
	uint64_t until_us;
};

struct survey {
	struct sm_io *io;
	const struct codec *codec;
	const struct config *config;
	struct problems *problems;
	struct observer observer;
	uint64_t slice_ends_us; /* Long work pauses then, so that the loop can serve others. */
	struct window *window;
	struct window_callbacks window_callbacks;

	struct fabric *fabric;
	struct survey_port *ports; /* By port index. */
	/*
	 * Each port's PortInfo in wire format (port_info.as_read). Decoded, it would take twice the
	 * memory.
	 */
	uint8_t *port_infos;
	struct survey_switch *switches; /* By switch index. */
	size_t port_capacity, switch_capacity;
	/* switch_count when the round began; discovery may add more. */
	uint32_t round_switch_count;

	struct index_list stale; /* Ports to be read. */
	struct deferral *deferred;
	size_t deferred_count, deferred_capacity;

	uint64_t requested_us[REASON_COUNT]; /* When each was first requested; 0 if it is not. */
	/* When the first sign came of a link change that is not repaired yet; or 0. */
	uint64_t first_sign_us;
	/* When routes were first found broken, or 0 if none are; and when the latest broke. */
	uint64_t broken_us, last_break_us;
	uint32_t broken_port; /* The port at which the first route broke. */
	/*
	 * When a switch was last found. `found_us` also counts hosts on switches that are not
	 * admitted.
	 */
	uint64_t found_switch_us, found_us;
	uint64_t retry_us; /* When the first failed write may be tried again. */

	struct flaps flaps;
	struct link_health link_health;
	uint32_t fdr10_requests; /* The ExtendedPortInfo requests that are under way. */
	struct m_keys m_keys;
	struct guid_map vendor_silences; /* Timeouts of NVIDIA's attributes, by device ID. */
	const struct policy *policy; /* Borrowed from the P_Key tables' writer. */
	struct duplicates duplicates;
	unsigned lane_count; /* The number of lanes that VLArb was last written for. */
	struct aliases *aliases; /* Borrowed. */

	bool is_master, may_write; /* A master that must first poll other SMs may not write. */
	bool enforcing; /* Partitions are defined, so links wait for their P_Keys. */
	/*
	 * Work for dr_paths_mend(): directed routes must be found again, and a switch that has lost
	 * a link to another may be dead.
	 */
	bool paths_stale, has_lost_trunk;
	/*
	 * Each of these is false only if there is no such link or port, which saves a walk over all
	 * ports.
	 */
	bool has_sidelined, has_unadmitted, has_unready, has_unread;
	bool has_qos_refusal; /* Likewise: a port has the problem of a refused QoS table. */
	bool has_served; /* A sweep of ours has brought the subnet up. */
	bool quiet; /* The fabric is new to us, so links that are found are not logged. */
	struct index_list new_links; /* Not yet logged. */
	struct log_limit link_log;
};

/* Borrows all four. window_callbacks must be filled in before the window runs. */
void survey_init(struct survey *survey, struct sm_io *io, const struct codec *codec,
		 const struct config *config, struct problems *problems);
void survey_release(struct survey *survey);
void survey_configure(struct survey *survey, const struct config *config);
/* As fabric_add_node(), and adds the survey's entries. `ports` and `switches` may move. */
uint32_t survey_add_node(struct survey *survey, uint64_t guid, enum node_type type,
			 unsigned port_count);

void survey_request(struct survey *survey, enum reason reason);
/* Returns whether there is a request for that reason, and clears it. */
bool survey_take_request(struct survey *survey, enum reason reason);
/* Notes that the routes which leave by this port are broken, and asks for a repair. */
void survey_note_break(struct survey *survey, uint32_t port);

/* Marks `what`, a set of enum stale, for discovery to read. */
void survey_mark(struct survey *survey, uint32_t port, unsigned what);
/*
 * Marks the port's PortInfo, and its switch's SwitchInfo, to find out whether the link has changed.
 */
void survey_mark_link(struct survey *survey, uint32_t port);
/* Marks all that there is to read of a node. */
void survey_mark_node(struct survey *survey, uint32_t index);
/* Queues the port for discovery again after a read, even if nothing more is stale. */
void survey_resume(struct survey *survey, uint32_t port);
/*
 * As survey_resume(), but after a pause, or after the reads of `awaited` if that is not NO_INDEX.
 */
void survey_defer(struct survey *survey, uint32_t port, uint32_t awaited);
/* The switch may have lost or changed its tables. Nothing is written to it in this round. */
void survey_distrust_tables(struct survey *survey, uint32_t sw);
/* The link at `port` is not as planned, so neither end is written to in this round. */
void survey_unready(struct survey *survey, uint32_t port);
/*
 * Marks every PortInfo to be compared with the settings again, and optionally for ClientReregister.
 */
void survey_unsettle(struct survey *survey, bool reregister);

/* A request about `port`, addressed to its agent: the port itself, or its switch's port 0. */
struct smp_request survey_smp(const struct survey *survey, const struct smp_handler *handler,
			      void *owner, uint32_t port, uint16_t attribute,
			      struct smp_modifier modifier);
/* Submits such a request to the window. */
void survey_send(struct survey *survey, const struct smp_handler *handler, void *owner,
		 uint32_t port, uint16_t attribute, struct smp_modifier modifier);
/* Queues a Get(NodeInfo) for whatever is behind `port`. */
void survey_send_through(struct survey *survey, const struct smp_handler *handler, void *owner,
			 uint32_t port);
/* Answers an SMP that has come to our own port. Empty `data` echoes the request's. */
void survey_respond(const struct survey *survey, const struct mad_packet *request, uint16_t status,
		    struct encoded data);
/* The M_Key to try at that end port, or at an unknown one, after so many failed tries. */
uint64_t survey_m_key(const struct survey *survey, uint32_t end_port, unsigned failures);
/*
 * Old firmware ignores NVIDIA's newer attributes, and thousands of timeouts would take an hour. So
 * devices with one device ID are no longer asked once several have timed out and none has answered.
 */
void survey_note_vendor_outcome(struct survey *survey, uint32_t port, enum smp_outcome outcome);
bool survey_ignores_vendor_gets(const struct survey *survey, uint32_t port);
/* The QoS settings for that kind of port; NULL with QoS off. */
const struct qos_port *survey_qos_of(const struct survey *survey, uint32_t port);
/* The size of the port's P_Key table. */
uint32_t survey_key_capacity(const struct survey *survey, uint32_t port);

/* Whether the port and its agent are as planned, and answer. */
bool survey_is_ready(const struct survey *survey, uint32_t port);
/* As survey_is_ready(), and no failure or unanswered Set holds back a write of that kind. */
bool survey_can_write(const struct survey *survey, uint32_t port, enum write_failure kind);
bool survey_can_write_tables(const struct survey *survey, uint32_t sw);
/*
 * Marks the port's link for reading, and delays the next try, twice as long for each failure in a
 * row.
 */
void survey_write_failed(struct survey *survey, uint32_t port, enum write_failure kind,
			 const struct smp_result *result);
/*
 * Whether to count this failed table request against the switch. Requests that fail together count
 * once, and one that had no route does not count.
 */
bool survey_is_first_table_failure(const struct survey *survey, uint32_t sw,
				   enum write_failure kind, const struct smp_result *result);
/* Lets the port's failed writes be tried again, if it is time. Call it as a round begins. */
void survey_expire_failure(struct survey *survey, uint32_t port);
/* Whether writes for the port have failed so often that it is a problem. */
bool survey_keeps_failing(const struct survey *survey, uint32_t port, enum write_failure kind);

/* `advice` replaces that of the problem's kind, unless it is NULL. */
__attribute__((format(printf, 5, 6))) void survey_raise_with(struct survey *survey, uint32_t port,
							     enum port_problem problem,
							     const char *advice, const char *format,
							     ...);
#define survey_raise(survey, port, problem, ...) \
	survey_raise_with(survey, port, problem, NULL, __VA_ARGS__)
/* Ends the port's problem, if it is this one. */
void survey_resolve(struct survey *survey, uint32_t port, enum port_problem problem);

void index_list_add(struct index_list *list, uint32_t index);

static inline uint8_t *survey_port_info_as_read(const struct survey *survey, uint32_t port)
{
	return survey->port_infos + port * survey->codec->port_info_size;
}

/* The port's PortInfo as it was last read. Each call decodes it; all is 0 if it was never read. */
static inline struct port_info survey_port_info(const struct survey *survey, uint32_t port)
{
	struct port_info info;

	survey->codec->decode_port_info(survey_port_info_as_read(survey, port), &info);
	return info;
}

/* The M_Key in that PortInfo. */
static inline uint64_t survey_shown_m_key(const struct survey *survey, uint32_t port)
{
	return survey->codec->decode_m_key(survey_port_info_as_read(survey, port));
}

static inline struct survey_switch *survey_switch_of(const struct survey *survey, uint32_t port)
{
	return &survey->switches[fabric_switch_of(survey->fabric, port)];
}

static inline uint32_t survey_port0(const struct survey *survey, uint32_t sw)
{
	return fabric_switch_node(survey->fabric, sw)->first_port;
}

static inline bool survey_is_admitted(const struct survey *survey, uint32_t sw)
{
	return survey->switches[sw].stage == SWITCH_ADMITTED;
}

static inline bool survey_is_in_stage(const struct survey *survey, uint32_t sw,
				      enum switch_stage stage)
{
	return survey->switches[sw].stage == stage &&
	       fabric_switch_node(survey->fabric, sw)->present;
}

/* An admitted switch with an Active link: traffic uses its tables. */
static inline bool survey_is_in_service(const struct survey *survey, uint32_t sw)
{
	return survey_is_admitted(survey, sw) && survey->switches[sw].live;
}

/* Whether discovery has a read of this port under way, or to come. */
static inline bool survey_is_reading(const struct survey *survey, uint32_t port)
{
	const struct port_reads *reads = &survey->ports[port].reads;

	return reads->stale || reads->reading || reads->probing;
}

/* As survey_is_reading(), but false if the agent is mute, since that read would never end. */
static inline bool survey_is_unread(const struct survey *survey, uint32_t port)
{
	return survey_is_reading(survey, port) &&
	       !survey->ports[fabric_end_port_of(survey->fabric, port)].health.mute;
}

/* Whether a directed route can leave by this port. */
static inline bool survey_can_look_through(const struct survey *survey, uint32_t port)
{
	return fabric_is_switch_port(survey->fabric, port) ? survey->fabric->ports[port].number
							   : port == survey->fabric->own_port;
}

/* The agent that is known to be across the port's Active link, or NO_INDEX. */
static inline uint32_t survey_agent_behind(const struct survey *survey, uint32_t port)
{
	const struct port *near = &survey->fabric->ports[port];

	return near->state == PORT_ACTIVE && near->peer != NO_INDEX
		       ? fabric_end_port_of(survey->fabric, near->peer)
		       : NO_INDEX;
}

/* Whether the agent of `port` is part of the fabric now. */
static inline bool survey_is_there(const struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return agent == survey->fabric->own_port || fabric_is_live_end_port(survey->fabric, agent);
}

static inline uint64_t survey_now(const struct survey *survey)
{
	return survey->io->now_us(survey->io);
}

/*
 * Whether long work should pause and give the loop back. sweep_run() is then called again at once.
 */
static inline bool survey_slice_is_over(const struct survey *survey)
{
	return survey_now(survey) >= survey->slice_ends_us;
}
