#include "ctl/import/import_topics.h"

#include <stddef.h>

const struct topic import_topics[] = {
	/* Ports and links */
	{ "of NVIDIA's own link settings, weft sets only FDR10", "",
	  "support_mepi_speeds=* mepi_enabled_speeds=1 "
	  "mepi_cache_enabled=* additional_mepi_force_devices= support_mlnx_enhanced_link=FALSE "
	  "mlnx_enhanced_link_enable=TRUE" },
	{ "every link gets the largest MTU that both ends have", "", "max_neighbor_mtu=0" },
	{ "weft restarts a link only for a host's new MTU or VLs, and never an Active one", "",
	  "allow_sm_port_reset=FALSE port_speed_change_action=no_reset "
	  "port_ext_speed_change_action=no_reset port_ext_speed2_change_action=no_reset "
	  "port_mepi_speed_change_action=no_reset port_mtu_change_action=logical "
	  "port_vl_change_action=logical port_ame_bit_change_action=physical" },
	{ "VLStallCount is always 7", "vl_stall_count=7 leaf_vl_stall_count=7", "" },
	{ "both error thresholds are always 8",
	  "local_phy_errors_threshold=8 overrun_errors_threshold=8", "" },
	{ "hosts always reach the manager on SL 0", "sm_sl=0", "" },
	{ "a switch always has one LID, and other ports what lmc gives", "lmc_esp0=FALSE",
	  "lids_per_rtr=0" },
	{ "a port always keeps the LID that it has",
	  "reassign_lids=FALSE honor_guid2lid_file=FALSE", "master_sm_lid=0" },
	{ "weft sets none of NVIDIA's own attributes, and devices keep what they have", "",
	  "device_configuration_file=@ fast_recovery_enabled=0|1 "
	  "fast_recovery_conf_file=@fast_recovery.conf adaptive_timeout_sl_mask=0xffff "
	  "enable_vl_packing=TRUE|FALSE additional_gi_supporting_devices= "
	  "disable_default_gi_support=* suppress_mc_pkey_traps=1|0" },

	/* Routing */
	{ "weft finds the fabric's shape and balances its routes by itself",
	  "root_guid_file=@ updn_guid_file=@ cn_guid_file=@ io_guid_file=@ ids_guid_file=@ "
	  "guid_routing_order_file=@ guid_routing_order_no_scatter=FALSE port_prof_ignore_file=@ "
	  "hop_weights_file=@ port_search_ordering_file=@ dimn_ports_file=@ "
	  "lid_matrix_dump_file=@ torus_config=@torus-2QoS.conf port_profile_switch_nodes=FALSE "
	  "port_shifting=FALSE scatter_ports=0 max_reverse_hops=0 quasi_ftree_indexing=FALSE "
	  "do_mesh_analysis=FALSE lash_start_vl=0 nue_max_num_vls=1 nue_include_switches=* "
	  "avoid_throttled_links=FALSE connect_roots=* use_ucast_cache=* reassign_lfts=*",
	  "pgrp_policy_file=@ topo_policy_file=@ rch_policy_file=@ calculate_missing_routes=* "
	  "max_cas_on_spine=2 dfp_max_cas_on_spine=2 find_roots_color_algorithm=* "
	  "dfp_find_roots_color_algorithm=* dfp_down_up_turns_mode=2 pqft_structure= "
	  "offsweep_balancing_enabled=FALSE offsweep_balancing_window=180 "
	  "updn_lid_tracking_mode=FALSE updn_lid_tracking_converge_routes=TRUE "
	  "updn_lid_tracking_prefer_total_routes=FALSE use_scatter_for_switch_lid=FALSE "
	  "improved_lmc_path_distribution=* dor_hyper_cube_mode=FALSE routing_flags=0 "
	  "max_topologies_per_sw=4 auto_join_hca_wo_topo=TRUE enable_queries_during_routing=TRUE" },
	{ "weft uses every switch and cable that it finds; see drain and diff in weftctl(8)", "",
	  "held_back_sw_file=@ topo_config_enabled=FALSE topo_config_file=@" },
	{ "weft has no adaptive routing", "",
	  "ar_mode=3|0 ar_sl_mask=0xffff|0 ar_transport_mask=0xa ar_tree_asymmetric_flow=2 "
	  "enable_ar_by_device_cap=* cache_ar_group_id=* adv_routing_engine=auto|none "
	  "dump_ar=FALSE "
	  "shield_mode=3|0 pfrn_sl=4 pfrn_mask_clear_timeout=180 pfrn_mask_force_clear_timeout=720 "
	  "hbf_sl_mask=0xffff|0 hbf_hash_type=0 hbf_seed_type=0 hbf_seed=0xffffffff "
	  "hbf_hash_fields=0x40f00c0f hbf_weights=auto" },
	{ "the SA gives no paths to other subnets", "prefix_routes_file=@prefix-routes.conf",
	  "router_policy_enabled=FALSE router_policy_file=@ rtr_aguid_enable=0|2 "
	  "rtr_pr_flow_label=0 rtr_pr_tclass=0 rtr_pr_sl=0 rtr_pr_mtu=255 rtr_pr_rate=255 "
	  "rtr_selection_function=crc32 rtr_selection_seed=0 "
	  "rtr_selection_algo_parameters=sgid,dgid" },

	/* Multicast */
	{ "multicast is always on", "disable_multicast=FALSE no_multicast_option=FALSE", "" },
	{ "weft chooses its multicast trees and MLIDs by itself",
	  "use_mfttop=TRUE consolidate_ipv6_snm_req=* consolodate_ipv6_snm_req=*",
	  "mc_primary_root_guid=0 mc_secondary_root_guid=0 mc_roots_file=@ "
	  "multicast_optimization=FALSE enable_inc_mc_routing=* get_mft_tables=* "
	  "consolidate_ipv4_mask=0xffffffff" },
	{ "a group has what its creator asks for, and every join is checked against that",
	  "ipoib_mcgroup_creation_validation=TRUE mcgroup_join_validation=TRUE",
	  "default_mcg_mtu=0 default_mcg_rate=0 override_create_mcg_sl=0xff" },

	/* Isolation and trust */
	{ "once partitions are defined, switches enforce them in both directions, and drop packets "
	  "with a P_Key that the host was not given",
	  "no_partition_enforcement=FALSE part_enforce=both", "" },
	{ "a P_Key always keeps its index", "keep_pkey_indexes=TRUE", "" },
	{ "ISOLATION IS LOST: weft does not read this policy. Define its tenants as partitions "
	  "before the handover",
	  "", "tenants_policy_enabled=FALSE tenants_policy_file=@tenants-policy.conf" },
	{ "weft always tries the M_Keys that it has stored, and one that a port shows",
	  "m_key_lookup=TRUE", "" },
	{ "weft sets no key but the M_Key; devices keep the others that they have", "",
	  "cc_key_enable=0|1 cc_key_lease_period=60 cc_key_protect_bit=1 vs_key_enable=0|1 "
	  "vs_key_lease_period=60 vs_key_ci_protect_bits=1 n2n_key_enable=0|1 "
	  "n2n_key_lease_period=60 n2n_key_protect_bit=1 key_mgr_seed=0" },
	{ "the SA has fixed rules and limits for hosts without the SA_Key, which may allow more",
	  "",
	  "sa_enhanced_trust_model=FALSE sa_etm_allow_untrusted_proxy_requests=TRUE "
	  "sa_etm_allow_untrusted_guidinfo_rec=TRUE sa_etm_allow_guidinfo_rec_by_vf=TRUE "
	  "sa_etm_max_num_mcgs=0 sa_etm_max_num_srvcs=0 sa_etm_max_num_event_subs=0 "
	  "sa_rate_threshold=0 sa_check_sgid_spoofing=TRUE sa_pr_full_world_queries_allowed=* "
	  "service_name2key_map_file=@" },
	{ "weft always heeds a manager that has its SM_Key, unless allowed_managers leaves it out",
	  "ignore_other_sm=FALSE", "" },
	{ "a weftd has one port; run another as a standby", "",
	  "enable_sm_port_failover=FALSE standalone=1" },

	/* The SA */
	{ "the SA gives each path its true MTU, also to adapters that are faster with a smaller "
	  "one",
	  "enable_quirks=FALSE", "" },
	{ "the SA's records are always kept in the state directory, and OpenSM's are not read: "
	  "hosts register again",
	  "sa_db_file=@ sa_db_dump=* fsync_high_avail_files=TRUE",
	  "sm_db_dump=* sa_db_dump_file= load_inform_info_from_sadb=*" },
	{ "a new master asks hosts to register again", "no_clients_rereg=FALSE",
	  "client_rereg_mode=2|1" },
	{ "weft has fixed rules for subscriptions and their reports", "drop_event_subscriptions=*",
	  "reports=1 drop_subscr_on_report_fail=* max_sa_reports_queued=512 "
	  "max_sa_reports_on_wire=256" },
	{ "weft makes alias GUIDs up by its own rule", "sm_assigned_guid=0",
	  "sm_assign_guid_func=uniq_count rereg_on_guid_migr=FALSE aguid_inout_notice=FALSE "
	  "aguid_default_hop_limit=1" },

	/* What weft does not provide */
	{ "weft has no SHARP, so collective operations run on the hosts", "", "sharp_enabled=0|1" },
	{ "weft has no virtual ports, so SR-IOV functions that need them stay down", "",
	  "virt_enabled=0|1 virt_max_ports_in_process=64 virt_default_hop_limit=2 "
	  "enable_virt_rec_ext=* enhanced_qos_policy_file=@ "
	  "enhanced_qos_vport0_unlimit_default_rl=TRUE" },
	{ "weft has no congestion control, and devices keep what they have until they restart",
	  "congestion_control=FALSE cc_key=0 cc_max_outstanding_mads=500 cc_cct= "
	  "cc_sw_cong_setting_control_map=0 cc_sw_cong_setting_victim_mask=0 "
	  "cc_sw_cong_setting_credit_mask=0 cc_sw_cong_setting_threshold=0 "
	  "cc_sw_cong_setting_packet_size=0 cc_sw_cong_setting_credit_starvation_threshold=0 "
	  "cc_sw_cong_setting_credit_starvation_return_delay=0:0 cc_sw_cong_setting_marking_rate=0 "
	  "cc_ca_cong_setting_port_control=0 cc_ca_cong_setting_control_map=0 "
	  "cc_ca_cong_setting_ccti_timer=0 cc_ca_cong_setting_ccti_increase=0 "
	  "cc_ca_cong_setting_trigger_threshold=0 cc_ca_cong_setting_ccti_min=0",
	  "mlnx_congestion_control=0|1 congestion_control_policy_file=@ "
	  "ppcc_algo_dir=@ppcc_algo_dir" },
	{ "weft loads none of OpenSM's plug-ins; see events in weftctl(8), and metrics_listen",
	  "event_plugin_name= event_plugin_options=", "plugin_name=" },

	/* The manager's own work */
	{ "weft rereads only what has changed, and heeds every trap",
	  "force_heavy_sweep=FALSE sweep_on_trap=TRUE",
	  "force_heavy_sweep_window=-1 sweep_every_hup_signal=* max_seq_redisc=4 "
	  "max_alt_dr_path_retries=* validate_smps=*" },
	{ "weft contains sick hardware by its own rules, and status lists it",
	  "babbling_port_policy=FALSE",
	  "hm_unhealthy_ports_checks=TRUE hm_ports_health_policy_file=@ "
	  "hm_ca_reboot_action=report|ignore hm_sw_reboot_action=report|ignore hm_num_reboots=10 "
	  "hm_reboots_period_secs=900 hm_ca_unresponsive_action=report|ignore "
	  "hm_sw_unresponsive_action=report|ignore hm_num_no_resp_sweeps=5 "
	  "hm_num_no_resp_sweeps_window=7 hm_ca_noisy_action=report|ignore "
	  "hm_sw_noisy_action=report|ignore hm_num_traps=60 hm_num_traps_period_secs=90 "
	  "hm_ca_seterr_action=report|ignore hm_sw_seterr_action=report|ignore "
	  "hm_num_set_err_sweeps=5 hm_num_set_err_sweeps_window=7 "
	  "hm_ca_flapping_action=report|ignore hm_sw_flapping_action=report|ignore "
	  "hm_num_flapping_sweeps=5 hm_num_flapping_sweeps_window=30 "
	  "hm_ca_illegal_action=report|ignore hm_sw_illegal_action=report|ignore hm_num_illegal=1 "
	  "hm_ca_manual_action=ignore hm_sw_manual_action=no_discover|ignore" },
	{ "weft paces its packets, queues and threads by itself; the fabric ends up the same",
	  "max_smps_timeout=600000 long_transaction_timeout=500 max_msg_fifo_timeout=10000 "
	  "single_thread=FALSE use_optimized_slvl=* suppress_sl2vl_mad_status_errors=FALSE",
	  "max_msg_fifo_len=200000 max_wire_smps_per_device=2 routing_threads_num=0 "
	  "max_threads_per_core=0 smp_threads=0 gmp_threads=0 gmp_traps_threads_num=1 "
	  "use_optimized_port_mask_slvl=* vs_max_outstanding_mads=500 "
	  "n2n_max_outstanding_mads=500" },
	{ "weft reads every port's counters in one way; see counters in weftctl(8)",
	  "perfmgr_redir=TRUE perfmgr_max_outstanding_queries=500 perfmgr_ignore_cas=FALSE "
	  "perfmgr_rm_nodes=TRUE perfmgr_log_errors=TRUE perfmgr_query_cpi=TRUE "
	  "perfmgr_xmit_wait_log=FALSE perfmgr_xmit_wait_threshold=65535 event_db_dump_file=",
	  "" },
	{ "weftd logs to the journal or standard error",
	  "log_file=/var/log/opensm.log|/var/log/osm.log log_max_size=0 accum_log_file=TRUE "
	  "force_log_flush=* log_prefix= per_module_logging=FALSE "
	  "per_module_logging_file=@per-module-logging.conf",
	  "syslog_log_flags=0 verbose_bypass_policy_file=@ activity_report_subjects=none "
	  "enable_performance_logging=* osm_perflog_dump_limit=20" },
	{ "weftd writes no dumps; see export in weftctl(8)", "dump_files_dir=/var/log/|/var/log",
	  "ftree_ca_order_dump_file=opensm-ftree-ca-order enable_subnet_lst=FALSE subnet_lst_file= "
	  "virt_dump_file= osm_stats_interval=60|0 osm_stats_dump_limit=20 "
	  "osm_stats_dump_per_sm_port=* enable_crashd=*" },
	{ "weftctl takes the place of the console", "console=off console_port=10000", "" },
	{ "weftd stays in the foreground, and goes on through faults in the fabric",
	  "daemon=FALSE exit_on_fatal=*", "" },
	{ NULL, NULL, NULL },
};
