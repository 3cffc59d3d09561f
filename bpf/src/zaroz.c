// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The datapath: the programs that balance Services over units. docs/traffic.md describes each path.
// Start reading at uplink.h for packets from outside, and at socket.h for clients on the node.

#include "socket.h"
#include "uplink.h"

// This variable only puts its type into the object's BTF, from which the Go constants are generated.
const enum port_use zaroz_port_use;

char zaroz_license[] SEC("license") = "Dual BSD/GPL";
