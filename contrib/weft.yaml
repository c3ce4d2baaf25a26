# Settings for weftd; see weft.yaml(5). Every key is optional, and shown here with its default.
# To change one, remove the "#" before it, check the file with `weftd --check`, and apply it with
# `weftctl reload`.

### These five need a restart.

# The port to manage, as DEVICE or DEVICE:NUMBER ("mlx5_0:1"), or by its GUID. With neither, the
# first InfiniBand port that has a link.
#port: ""
#guid: 0

# Where LIDs are kept across restarts. Each daemon needs its own.
#state_dir: /var/lib/weft

# The socket that weftctl connects to.
#socket: /run/weft/weftd.sock

# The upper half of every port's GID.
#subnet_prefix: 0xfe80000000000000

### The subnet.

# This manager's priority among others, 0 to 15.
#priority: 0

# Take the subnet only when no master lives, and hand it to any standby that will have it.
#standby_only: false

# For how long a master may be silent, with no evidence that it is gone, before we take over.
#master_timeout_s: 15

# Each host port gets 2^lmc LIDs; 0 to 7.
#lmc: 0

# auto, fattree, general, file, the whole path of a plug-in, or OpenSM's name for an engine.
#routing: auto

# The tables for `routing: file`, as dump_fts or OpenSM wrote them.
#routing_file: ""

# error, warning, info or debug.
#log_level: info

# Serve /metrics for Prometheus here, such as 127.0.0.1:9315 or "[::1]:9315". It asks no password.
#metrics_listen: ""

### Sweeps.

# Seconds between checks for changes that no trap reported.
#sweep_interval_s: 5

# Seconds between readings of every port's counters; 0 for never.
#counters_interval_s: 60

# How long to wait for a node's reply, how often to ask again, and how many requests may be
# outstanding in all (1 to 64).
#smp_timeout_ms: 200
#smp_retries: 3
#max_smps: 32

# What ports enable: `keep` what they have, `all` that they support, or all up to one such as
# `hdr` or `4x`. It acts when a link next trains.
#link_speeds: keep
#link_widths: keep

### Packet lifetimes, as codes from 0 to 31: n means 4.096 us * 2^n, so 18 is about a second.

# Across the subnet. Hosts derive their retransmission timeouts from it.
#subnet_timeout: 18

# In one switch; at the head of a queue towards a switch; and towards a host.
#switch_lifetime: 18
#head_of_queue_lifetime: 18
#leaf_head_of_queue_lifetime: 16

### The IPoIB broadcast group. A port with a smaller MTU or a slower link cannot join it.

# Bytes: 256, 512, 1024, 2048 or 4096.
#ipoib_mtu: 2048

# Gb/s, as ibstat shows a link's rate.
#ipoib_rate: 10

# One multicast LID for all the IPv6 solicited-node groups of a partition.
#share_solicited_node_mlid: true

### Partitions. With none defined, every port is a full member of the default one.

# OpenSM's partitions.conf, in place of a `partitions` section.
#partitions_file: ""

# The node-name-map of infiniband-diags, through which members can be given by name.
#node_name_map: ""

# An example, not the default. Patterns match names in the node_name_map.
# partitions:
#   - name: storage
#     pkey: 0x0010
#     ipoib: true
#     members: [all_adapters=limited, "oss*=full", 0x0002c90300001234=full]

### Quality of service. Without this section, ports keep the tables that they have.

# qos:
#   default:
#     sl2vl: [0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
#     vlarb_high: "1:64"
#     vlarb_low: "0:64"
#   services:
#     - {id: 0x00000000010603db, sl: 1}

### Keys. Make this file readable by the daemon alone before you put one here.

# The key that ports demand before they accept a change; 0 for none. Left out, the stored one stays.
#m_key: 0

# 0: any host can read the M_Key. 1: it is hidden. 2 and 3: reading anything needs it.
#m_key_protection: 1

# Seconds after a wrong M_Key until a port that no manager visits drops to level 0; 0 for never.
#m_key_lease_s: 0

# The key that the subnet's managers share. Left out, the stored one stays, as for the next two.
#sm_key: 1

# The key that makes an SA request trusted. With 0, key 1 does, but only from a manager's port.
#sa_key: 0

# The only ports whose managers are heeded; or any, which is the default.
# allowed_managers: [0x0002c90300001234, 0x0002c90300005678]
