/*
 * What the sweep knows of the fabric beyond the shared model: the attributes as last read, what is
 * stale, and the directed routes. Every part of the sweep works on one survey. An event never
 * edits the model: it marks a port stale, and discovery reads that.
 */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/fabric.h"
#include "fabric/news.h"
#include "mad/window.h"
#include "sweep/flaps.h"
#include "sweep/m_keys.h"
#include "util/log.h"
#include "util/problems.h"

/* What must be read of a port, in the order in which it is. */
enum stale {
	STALE_SWITCH = 1 << 0, /* SwitchInfo; if that reports a change, the next four too. */
	STALE_NODE = 1 << 1, /* NodeInfo. */
	STALE_CHANGE_BIT = 1 << 2, /* PortStateChange must be cleared. */
	STALE_INFO = 1 << 3, /* PortInfo. */
	STALE_PORTS = 1 << 4, /* Every external port of this switch. */
	STALE_DESCRIPTION = 1 << 5,
	STALE_PEER = 1 << 6, /* Who is at the cable's other end. */
	/* PortStateChange was cleared after the port was read. Port 0 passes this on to the others.
	 */
	STALE_SINCE_READ = 1 << 7,
};

/* The values of smp_request.route. */
enum smp_route { ROUTE_TO_AGENT, ROUTE_THROUGH_PORT, ROUTE_LOCAL };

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

struct port_record {
	uint8_t info[SMP_DATA_SIZE]; /* PortInfo, if `known`. */
	uint8_t stale; /* enum stale */

	uint8_t failures; /* Rounds of this discovery in which a read failed. */
	uint8_t relapses; /* Times it was given up on lately. Each doubles the wait for a ping. */
	uint8_t contradictions; /* Times its peer turned out to be cabled elsewhere. */
	uint8_t problem; /* enum port_problem */
	bool known : 1;
	bool listed : 1; /* In the stale or the deferred list. */
	bool reading : 1;
	bool doubtful : 1; /* End ports: its last read failed. */
	bool mute : 1; /* End ports: the agent is left alone until it answers a ping. */
	bool unidentified : 1; /* The same for whatever is behind this port. */
	bool troubled : 1; /* End ports: a write failed in this sweep, so the rest are skipped. */
	bool refused : 1; /* A Set for this very port failed in this sweep. */
	bool shunned : 1; /* Directed routes avoid arriving by this port. */
	bool unproven : 1; /* Written to, and its switch has not yet said that nothing moved. */
	bool vouched : 1; /* Its peer makes sure that their link is still the one that was read. */
	bool was_active : 1;
	bool excused : 1; /* An administrator is taking its link down, which is no flap. */
	bool checked : 1; /* Nothing is left to write, as of the last read. */
	bool settled : 1; /* Our settings were acknowledged, whatever the agent echoes. */
	bool restarted_link : 1; /* We took it Down for a new MTU or VLs, and must not again. */
	bool needs_reregister : 1;
	bool keys_known : 1; /* Its P_Key table has been read. */
	bool keyed : 1; /* That table is what the policy wants. */
	bool trusted : 1; /* `settled` is on the store's word. */
	bool below_best : 1; /* Last read below its best rate, and its link is yet to be judged. */
	bool degraded : 1;
	bool arbitrated : 1; /* Its own QoS tables are in place. */
	bool guids_written : 1; /* Its alias GUIDs are in place. */
};

struct switch_record {
	uint8_t info[SMP_DATA_SIZE]; /* SwitchInfo, if `known`. */
	uint32_t via; /* The port that the directed route leaves last; NO_INDEX for our own switch.
		       */
	uint32_t amnesias; /* Counts the times it may have lost or changed its tables. */
	uint8_t hops;
	bool known;
	bool live; /* It has an Active link. */
	bool vetted; /* An election has been won since it was found, so it is ours to write to. */
	bool just_vetted; /* Its ports have been read, but its change bit not yet cleared. */
	bool touched; /* We changed its ports in this sweep. */
};

struct index_list {
	uint32_t *at;
	size_t count, capacity;
};

struct survey {
	struct sm_io *io;
	const struct config *config;
	struct problems *problems;
	struct witness witness;
	uint64_t first_sign_us; /* Of a change in the links that is not repaired yet; or 0. */
	uint64_t turn_ends_us; /* Long work pauses then, so that the loop can serve others. */
	struct window *window;
	struct window_host window_host;

	struct fabric *fabric;
	struct port_record *ports; /* By port index. */
	struct switch_record *switches; /* By switch index. */
	size_t port_capacity, switch_capacity;

	struct index_list stale; /* Ports to be read. */
	struct index_list deferred; /* Ports to be read when nothing else is. */

	unsigned suspicions, silences; /* First tries and whole writes that went unanswered. */
	struct flaps flaps;
	struct m_keys m_keys;
	unsigned lane_count; /* That arbitration was last written for. */
	struct aliases *aliases; /* Borrowed. */

	bool may_write; /* We are master. */
	bool enforcing; /* Partitions are defined, so links wait for their P_Keys. */
	bool wanted; /* Something calls for a sweep now. */
	bool changed; /* Links, rates or LIDs differ from those that were last planned for. */
	bool paths_stale;
	bool has_sidelined; /* False only if no link is. */
	bool may_lack_reads; /* A cabled port may not be `known`. */
	bool managers_changed; /* A port with IsSM came, or may have changed its mind. */
	/* A cable moved unseen, or another manager has been at work: anything may have been
	 * written. */
	bool distrusted;
	bool overtaken; /* Another master may have written since the reading began. */
	bool has_served; /* A sweep of ours has brought the subnet up. */
	bool quiet; /* The fabric is new to us, so finding a link is no news. */
	struct index_list new_links; /* Not yet logged. */
	struct log_limit link_log;
};

/* Borrows all three. window_host must be filled in before the window runs. */
void survey_init(struct survey *survey, struct sm_io *io, const struct config *config,
		 struct problems *problems);
void survey_release(struct survey *survey);
void survey_configure(struct survey *survey, const struct config *config);
/* As fabric_add_node(), with the records that go with it. Moves both record arrays. */
uint32_t survey_add_node(struct survey *survey, uint64_t guid, enum node_type type,
			 unsigned port_count);

/* Has `what` read by the next discovery. Does not ask for one. */
void survey_mark(struct survey *survey, uint32_t port, unsigned what);
/* Marks what shows whether the link at `port` has changed, as seen from that end. */
void survey_mark_link(struct survey *survey, uint32_t port);
/* A read is over: has discovery look at the port again, even if nothing more is stale. */
void survey_resume(struct survey *survey, uint32_t port);
/* The same, but only when nothing else is left to read. */
void survey_defer(struct survey *survey, uint32_t port);
/* Marks all that we know, and distrusts every table. */
void survey_mark_all(struct survey *survey);
/* Has every port's settings compared again with what they should be, and hosts rejoin. */
void survey_unsettle(struct survey *survey, bool reregister);

/* Queues an SMP about `port` for the agent that speaks for it. */
void survey_send(struct survey *survey, const struct smp_handler *handler, void *owner,
		 uint32_t port, uint16_t attribute, uint32_t modifier);
/* Queues a Get(NodeInfo) for whatever is behind `port`. */
void survey_send_through(struct survey *survey, const struct smp_handler *handler, void *owner,
			 uint32_t port);
/* The M_Key to try at that end port, or at an unknown one, after so many failed tries. */
uint64_t survey_m_key(const struct survey *survey, uint32_t end_port, unsigned failures);
/* The settings for that kind of port; NULL with QoS off. */
const struct qos_port *survey_qos_of(const struct survey *survey, uint32_t port);
/* The size of the port's P_Key table. */
uint32_t survey_key_capacity(const struct survey *survey, uint32_t port);
/* Whether the agent that speaks for `port` is there, and worth writing to in this sweep. */
bool survey_can_write(const struct survey *survey, uint32_t port);
/* A write for `port` failed: leaves a silent agent alone for this sweep, and has it checked. */
void survey_write_failed(struct survey *survey, uint32_t port, const struct smp_result *result);

__attribute__((format(printf, 4, 5))) void survey_raise(struct survey *survey, uint32_t port,
							enum port_problem problem,
							const char *format, ...);
/* Ends the port's problem, if it is this one. */
void survey_resolve(struct survey *survey, uint32_t port, enum port_problem problem);

/* "no answer", or what the agent objected to. */
const char *smp_failure_text(const struct smp_result *result);
void index_list_add(struct index_list *list, uint32_t index);

static inline struct switch_record *survey_switch_of(const struct survey *survey, uint32_t port)
{
	return &survey->switches[fabric_switch_of(survey->fabric, port)];
}

/* Whether a directed route can leave by this port. */
static inline bool survey_can_look_through(const struct survey *survey, uint32_t port)
{
	return fabric_is_switch_port(survey->fabric, port) ? survey->fabric->ports[port].number
							   : port == survey->fabric->own_port;
}

/* Whether the agent that speaks for `port` is part of the fabric now. */
static inline bool survey_is_there(const struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return agent == survey->fabric->own_port || fabric_is_live_end_port(survey->fabric, agent);
}

static inline uint64_t survey_now(const struct survey *survey)
{
	return survey->io->now_us(survey->io);
}

/* Whoever pauses for this is called again at once. */
static inline bool survey_turn_is_over(const struct survey *survey)
{
	return survey_now(survey) >= survey->turn_ends_us;
}
