/*
 * The handlers of the commands that daemon/protocol/command_table.c declares. A handler fills in
 * the call's reply, or sets finish() to do so later. weftctl(8) describes the fields of each reply.
 */
#pragma once

#include "daemon/control/call.h"

/* For control_host.handlers. */
extern const struct command_handler command_handlers[];

/* cmd_status.c */
void cmd_status(struct call *call);

/* cmd_why.c and cmd_path.c */
void cmd_why(struct call *call);
void cmd_path(struct call *call);

/* cmd_fabric.c */
void cmd_nodes(struct call *call);
void cmd_links(struct call *call);
void cmd_routes(struct call *call);

/* cmd_groups.c */
void cmd_groups(struct call *call);

/* cmd_counters.c */
void cmd_counters(struct call *call);
void cmd_counters_clear(struct call *call);
void cmd_top(struct call *call);

/* cmd_events.c */
void cmd_events(struct call *call);

/* cmd_drain.c */
void cmd_drains(struct call *call);
void cmd_drain(struct call *call);
void cmd_undrain(struct call *call);

/* cmd_port.c */
void cmd_port_disable(struct call *call);
void cmd_port_enable(struct call *call);
void cmd_port_reset(struct call *call);
void cmd_led_on(struct call *call);
void cmd_led_off(struct call *call);

/* cmd_sweep.c */
void cmd_sweep(struct call *call);
void cmd_verify(struct call *call);
void cmd_rebalance(struct call *call);

/* cmd_handover.c */
void cmd_handover(struct call *call);
void cmd_resume(struct call *call);

/* cmd_reload.c */
void cmd_reload(struct call *call);

/* cmd_cabling.c */
void cmd_acknowledge(struct call *call);
void cmd_accept_cabling(struct call *call);

/* cmd_record.c */
void cmd_forget(struct call *call);
void cmd_backup(struct call *call);

/* cmd_job.c and cmd_job_show.c */
void cmd_job_start(struct call *call);
void cmd_job_end(struct call *call);
void cmd_job_sync(struct call *call);
void cmd_job_list(struct call *call);
void cmd_job_show(struct call *call);

/* cmd_partition_list.c */
void cmd_partition_list(struct call *call);

/* cmd_partition.c */
void cmd_partition_create(struct call *call);
void cmd_partition_delete(struct call *call);
void cmd_partition_add(struct call *call);
void cmd_partition_remove(struct call *call);
void cmd_partition_drop_kept(struct call *call);

/* cmd_support.c */
void cmd_config(struct call *call);
void cmd_log_level_show(struct call *call);
void cmd_log_level(struct call *call);
void cmd_trace(struct call *call);

/* cmd_capture.c, cmd_opensm.c and cmd_report.c */
void cmd_capture(struct call *call);
void cmd_opensm(struct call *call);
void cmd_report(struct call *call);
