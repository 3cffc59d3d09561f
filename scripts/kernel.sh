# Boots Debian's own kernel in QEMU, without KVM. Source it after tools.sh.
# shellcheck shell=bash

KERNEL=$CACHE/zaroz-kernel

# need_kernel unpacks the kernel's package into the cache, and never installs it.
need_kernel() {
  local package new
  [ "$(uname -m)" = x86_64 ] || die "this test needs an x86-64 machine"
  need_debian qemu-system-x86_64=qemu-system-x86
  need_unpacked busybox=busybox-static
  [ ! -d "$KERNEL" ] || return 0
  update_apt linux-image-cloud-amd64
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" {print $2}')
  mkdir -p "$CACHE"
  new=$(mktemp -d "$KERNEL.XXXXXX")
  (cd "$new" && apt-get download -qq -o APT::Sandbox::User=root "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
  busybox depmod -b "$new" "${package#linux-image-}"
  mv -T "$new" "$KERNEL"
}

# add_modules copies modules, and those that they need, into the folder of an initramfs.
add_modules() { # ROOT MODULE...
  local dir module
  dir=$(cd "$KERNEL" && echo lib/modules/*)
  mkdir -p "$1/$dir"
  for module in "${@:2}"; do grep "/$module.ko:" "$KERNEL/$dir/modules.dep" || die "no module $module"; done |
    tr -d : | xargs -n 1 | sort -u | (cd "$KERNEL/$dir" && xargs cp --parents -t "$1/$dir" modules.dep)
}

# boot_kernel runs ROOT/init until it reboots, and prints the console.
boot_kernel() { # ROOT TIMEOUT QEMU_FLAG...
  (cd "$1" && find . | busybox cpio -o -H newc 2>/dev/null) >"$1.cpio"
  say "booting $(basename "$KERNEL"/boot/vmlinuz-*)"
  timeout --foreground "$2" qemu-system-x86_64 -accel tcg -nodefaults -display none -serial stdio -no-reboot "${@:3}" \
    -kernel "$KERNEL"/boot/vmlinuz-* -initrd "$1.cpio" \
    -append 'console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 rcupdate.rcu_expedited=1' </dev/null
}
