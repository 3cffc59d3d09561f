# Installs what a build step needs, and only if the machine lacks it. Source it from bash.
# shellcheck shell=bash

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}
TOOLS=$CACHE/zaroz-kubernetes
LINT_TOOLS=$CACHE/zaroz-lint
NODE_TOOLS=$CACHE/zaroz-node
# Debian packages that would start a daemon or replace another package are unpacked here instead.
UNPACKED=$CACHE/zaroz-debian
export PATH=$TOOLS/bin:$LINT_TOOLS/bin:$PATH:/usr/sbin:/sbin:$UNPACKED/usr/bin:$UNPACKED/bin

say() { echo "==> $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

# missing COMMAND=PACKAGE... prints the packages whose command, or file by its full path, is absent.
missing() {
  local pair
  for pair; do
    [[ $pair == /* && -e ${pair%%=*} ]] || command -v "${pair%%=*}" >/dev/null || echo "${pair#*=}"
  done
}

update_apt() { # PACKAGE...
  command -v apt-get >/dev/null || die "install these with your package manager: $*"
  [ "$EUID" = 0 ] || die "install these first: sudo apt-get install $*"
  say "fetching from Debian: $*"
  [ -n "${apt_updated:-}" ] || apt-get update -qq
  apt_updated=1
}

need_debian() { # COMMAND=PACKAGE...
  local packages
  mapfile -t packages < <(missing "$@")
  [ ${#packages[@]} != 0 ] || return 0
  update_apt "${packages[@]}"
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "${packages[@]}" >/dev/null
}

need_unpacked() { # COMMAND=PACKAGE...
  local package
  for package in $(missing "$@"); do
    update_apt "$package"
    mkdir -p "$UNPACKED"
    (cd "$UNPACKED" && apt-get download -qq -o APT::Sandbox::User=root "$package" &&
      dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb)
  done
}

# need_conda takes one package at a time, because a package may bring another's command along.
need_conda() { # PREFIX COMMAND PACKAGE
  local verb=create
  [ ! -x "$1/bin/$2" ] || return 0
  command -v micromamba >/dev/null || die "install micromamba, which fetches $3 from conda-forge"
  say "fetching from conda-forge: $3"
  [ ! -d "$1/conda-meta" ] || verb=install
  micromamba "$verb" -y -q -p "$1" -c conda-forge "$3" >/dev/null
}

need_kubectl() { need_conda "$TOOLS" kubectl kubernetes-client=1.34; }

need_helm() { need_conda "$TOOLS" helm kubernetes-helm=4.2; }

# The chart is also tested with Helm 3, which internal/testenv finds as helm3.
need_helm3() {
  need_conda "$CACHE/zaroz-helm3" helm kubernetes-helm=3.19
  mkdir -p "$TOOLS/bin"
  ln -sfn "$CACHE/zaroz-helm3/bin/helm" "$TOOLS/bin/helm3"
}

need_linters() {
  need_conda "$LINT_TOOLS" golangci-lint golangci-lint=2.12.2
  command -v shellcheck >/dev/null || need_conda "$LINT_TOOLS" shellcheck shellcheck
}

need_generators() {
  need_debian clang=clang llvm-strip=llvm /usr/include/bpf/bpf_helpers.h=libbpf-dev
}

# need_npm installs what a folder's lock file names. It also puts Node.js 22 on the PATH, which Colyseus needs.
need_npm() { # FOLDER
  need_conda "$NODE_TOOLS" node nodejs=22
  PATH=$NODE_TOOLS/bin:$PATH
  [ ! "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] || return 0
  say "fetching from npm: the packages of $1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund >/dev/null
}

# cni_plugins prints the folder that has them, or will once they are unpacked.
cni_plugins() {
  local dir
  for dir in /usr/lib/cni /opt/cni/bin "$UNPACKED/usr/lib/cni"; do [ ! -x "$dir/bridge" ] || break; done
  echo "$dir"
}

need_cluster_tools() {
  need_debian ip=iproute2 iptables=iptables nft=nftables conntrack=conntrack ethtool=ethtool \
    bpftool=bpftool openssl=openssl curl=curl pgrep=procps
  need_unpacked containerd=containerd busybox=busybox-static "$(cni_plugins)/bridge=containernetworking-plugins"
  need_api_server
  need_conda "$TOOLS" kubelet kubernetes-node=1.34
  need_conda "$TOOLS" runc runc
  need_conda "$TOOLS" coredns coredns
}

# need_api_server installs kube-apiserver, etcd, kubectl and Helm, where internal/testenv looks for them. It needs no root.
need_api_server() {
  need_kubectl
  need_helm
  need_conda "$TOOLS" kube-apiserver kubernetes-server=1.34
  # The packaged etcd is 3.4, on which this API server fails ordinary watches.
  [ -x "$TOOLS/bin/etcd" ] || (
    say "building etcd, which takes a few minutes, once"
    mkdir -p "$TOOLS/etcd"
    cd "$TOOLS/etcd" || exit
    echo "module etcd" >go.mod
    go get -tool go.etcd.io/etcd/server/v3@v3.6.17
    go build -o ../bin/etcd go.etcd.io/etcd/server/v3
  )
}
