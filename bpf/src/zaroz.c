// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The datapath. docs/traffic.md describes each path; uplink.h and socket.h are where to start.

#include "socket.h"
#include "uplink.h"

// Nothing else puts this type into the object, from which the Go constants are generated.
const enum port_use zaroz_port_use;

char zaroz_license[] SEC("license") = "Dual BSD/GPL";
