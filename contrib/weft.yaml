# Settings for weftd; see weft.yaml(5). Every key is optional, and shown here with its default.
# To change one, remove the "#" before it, check the file with `weftd --check`, and apply it with
# `weftctl reload`.

### Changing any of these five settings needs a restart.

# The local port to run on, as DEVICE or DEVICE:NUMBER ("mlx5_0:1"), or by its GUID. With neither,
# weftd uses the port that it used last time, or else the first InfiniBand port that has a link.
#port: ""
#guid: 0

# The directory that keeps LIDs, partitions and keys across restarts. Each daemon needs its own.
#state_dir: /var/lib/weft

# The socket that weftctl connects to.
#socket: /run/weft/weftd.sock

# The GID prefix of every port.
#subnet_prefix: 0xfe80000000000000

### The subnet.

# The SM priority, 0 to 15. The highest priority wins the election.
#priority: 0

# If true, become master only when the subnet has no live master, and hand over to any standby.
#standby_only: false

# Seconds that a standby waits for a master that does not answer, before it takes over. It does not
# wait if it can see that the master is gone.
#master_timeout_s: 15

# Each host port gets 2^lmc LIDs; 0 to 7.
#lmc: 0

# The routing engine: auto, fattree, general, file, the absolute path of a plug-in, or the name of
# an OpenSM engine.
#routing: auto

# The forwarding tables for `routing: file`, as dump_fts or OpenSM wrote them.
#routing_file: ""

# A capture of the cabling as it should be. Status lists every cable that differs.
#expected_topology: ""

# error, warning, info or debug.
#log_level: info

# Serve /metrics for Prometheus on this address, such as 127.0.0.1:9315 or "[::1]:9315". There is
# no password and no TLS.
#metrics_listen: ""

# This user may announce jobs with `weftctl job`, and change nothing else. "" is nobody but root.
#scheduler_user: slurm

### Sweeps.

# Seconds between light sweeps, which find the changes that no trap reported.
#sweep_interval_s: 5

# Seconds between readings of every port's counters; 0 for never.
#counters_interval_s: 60

# Drain a cable between switches that loses packets or keeps flapping; false only reports it.
#isolate_bad_links: true

# How long to wait for the reply to an SMP, how many times to send it again, and how many SMPs may
# be outstanding in all (1 to 64).
#smp_timeout_ms: 200
#smp_retries: 3
#max_smps: 32

# The speeds and widths to enable on each port. `keep` changes nothing, `all` enables all that the
# port supports, and a value such as `hdr` or `4x` is a ceiling. A change takes effect when the link
# next trains.
#link_speeds: keep
#link_widths: keep

### Packet lifetimes, as codes from 0 to 31: n means 4.096 us * 2^n, so 18 is about a second.

# The longest time to cross the subnet. Hosts derive their retransmission timeouts from it.
#subnet_timeout: 18

# The longest time in one switch, at the head of a queue to another switch, and at the head of a
# queue to a host.
#switch_lifetime: 18
#head_of_queue_lifetime: 18
#leaf_head_of_queue_lifetime: 16

### The IPoIB broadcast group. A port with a smaller MTU or a slower link cannot join it.

# The group's MTU in bytes: 256, 512, 1024, 2048 or 4096.
#ipoib_mtu: 2048

# The group's rate in Gb/s, as ibstat shows a link's rate.
#ipoib_rate: 10

# If true, all the IPv6 solicited-node groups of a partition share one MLID.
#share_solicited_node_mlid: true

# The highest rate code that the SA gives out. Set 18 for kernels that know no rates of HDR.
#max_rate_code: 63

### Partitions. If none is defined, every port is a full member of the default partition.

# A file in the format of OpenSM's partitions.conf, in place of a `partitions` section.
#partitions_file: ""

# A node-name-map file, as infiniband-diags uses. With it, members can be given by name.
#node_name_map: ""

# An example, not the default. Patterns match names in the node_name_map.
# partitions:
#   - name: storage
#     pkey: 0x0010
#     ipoib: true
#     members: [all_adapters=limited, "oss*=full", 0x0002c90300001234=full]

### Quality of service. Without this section, ports keep their SL2VL and VL arbitration tables.

# qos:
#   default:
#     sl2vl: [0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
#     vlarb_high: "1:64"
#     vlarb_low: "0:64"
#   services:
#     - {id: 0x00000000010603db, sl: 1}

### Keys. Before you put a key here, make this file unreadable to other users.
### If you remove a key or allowed_managers from this file, weftd keeps the stored value. To go back
### to the default, write the default value.

# The M_Key, which ports require before they accept a Set; 0 for none.
#m_key: 0

# What a host without the M_Key can read. 0: everything, including the M_Key. 1: everything but the
# M_Key. 2 and 3: nothing.
#m_key_protection: 1

# If a port receives a wrong M_Key, and then no correct one for this many seconds, its protection
# drops to 0. A lease of 0 never expires.
#m_key_lease_s: 0

# The SM_Key, which all managers of the subnet must share.
#sm_key: 1

# The key that makes an SA request trusted. With 0, the SA trusts the well-known key 1, but only in
# requests from a manager's port.
#sa_key: 0

# weftd ignores managers on ports that are not in this list. The default is `any`.
# allowed_managers: [0x0002c90300001234, 0x0002c90300005678]
