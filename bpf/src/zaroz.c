// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The datapath: the programs that balance Services over units. docs/traffic.md describes each path.
// Start reading at ingress.h for packets from outside, and at socket.h for clients on the node.

#include "egress.h"
#include "ingress.h"
#include "shortcut.h"
#include "socket.h"

// These variables only put their types into the object's BTF, from which the Go constants are generated.
const enum port_use zaroz_port_use;
const enum tag zaroz_tag;

char zaroz_license[] SEC("license") = "Dual BSD/GPL";
