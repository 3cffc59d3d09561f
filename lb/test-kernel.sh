#!/usr/bin/env bash
# Runs the tests of lb and node/players on Debian's own kernel, in QEMU without KVM. On Debian 12 that is
# Linux 6.1, which has an older verifier and no TCX. Arguments go to the test binaries, such as -test.run=Relay.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/tools.sh
source ../scripts/tools.sh
# shellcheck source=scripts/kernel.sh
source ../scripts/kernel.sh

MODULES=(veth bridge sch_ingress cls_bpf nft_chain_nat nft_ct nft_masq nft_nat nft_reject_inet nf_conntrack_netlink tcp_diag
  br_netfilter macvlan tun vxlan ipip wireguard)

add_program() { # NAME
  local path
  path=$(command -v "$1")
  cp "$path" "$root/bin/"
  { ldd "$path" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | xargs -r cp --parents --dereference -t "$root"
}

need_kernel
need_debian nft=nftables bpftool=bpftool wg=wireguard-tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

mkdir -p "$root"/{bin,dev,proc,sys,tmp}
CGO_ENABLED=0 go test -c -o "$root/bin/lb.test" .
CGO_ENABLED=0 go test -c -o "$root/bin/players.test" ../node/players
cp -r testdata "$root/"
for program in busybox nft bpftool wg; do add_program "$program"; done
add_modules "$root" "${MODULES[@]}"
printf '%s\n' -test.v -test.timeout=20m "$@" >"$root/arguments"
cat >"$root/init" <<END
#!/bin/busybox sh
export PATH=/bin
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 -o favordynmods cgroup2 /sys/fs/cgroup
echo "Linux \$(uname -r)"
run() { tr '\n' '\0' </arguments | xargs -0 "\$@"; }
modprobe -a ${MODULES[*]} &&
  # This is kube-proxy's minimum. The default for so little memory is smaller than the tests' floods.
  sysctl -w net.netfilter.nf_conntrack_max=131072 && run players.test && run lb.test -model.flows=400 -flood.flows=2000 && echo "kernel test passed"
reboot -f
END
chmod +x "$root/init"

boot_kernel "$root" 25m -smp 2 -m 1024 | tee "$work/console" | grep --line-buffered -v '^=== '
grep -q '^kernel test passed' "$work/console"
