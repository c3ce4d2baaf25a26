/*
 * Generates a fabric from a shape: a short description, for `weftctl plan`, weftsim and the tests.
 * HOSTS is the number of hosts on each leaf, or on each switch if the family has no leaves. The
 * second column shows how the switches are named.
 *
 *   tree:HOSTS,LEAVES,SPINES[,CABLES]      leaf0, spine0; CABLES between a leaf and a spine
 *   tree3:HOSTS,LEAVES,MIDS,PODS,CORES     leaf0-0, mid0-0, core0-0; CORES above each mid
 *   mesh:, torus:, hyperx:HOSTS,X[,Y...]   sw0-0
 *   dragonfly:HOSTS,SWITCHES,GLOBAL_CABLES sw0-0; SWITCHES per group, GLOBAL_CABLES per switch
 *   dragonfly+:HOSTS,LEAVES,SPINES,GROUPS  leaf0-0, spine0-0; a spine reaches every other group
 *   random:HOSTS,SWITCHES,DEGREE           sw0
 *   pair                                   two hosts, back to back
 *
 *   --fail SHARE      cables between switches to leave out; fewer if more would split the fabric
 *   --slow SHARE      cables between switches that are 1x and not 4x
 *   --absent SHARE    hosts to leave out; never the first four
 *   --spine-hosts N   extra hosts, on switches that have none
 *   --scramble        GUIDs and the ports of cables between switches in random order
 *   --seed N          1 by default
 *
 * Hosts are h00000, h00001, ... and come first among the nodes. They take a switch's lowest ports,
 * and each switch has one spare port unless it needs all 254. Links are 4x EDR.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Builds a fabric from a description such as "tree:18,36,18" or
 * "tree3:8,8,8,16,8 --scramble --fail 0.05 --seed 7". Every cabled port is in Init with its width,
 * speed, MTU and VLs set, no port has a LID, and own_port is the first host's. The caller owns the
 * result. Returns NULL, with the cause in `err`, for a bad description.
 */
struct fabric *shape_build(const char *description, struct error *err);
