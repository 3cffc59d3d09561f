# The cluster's processes. Each lives in its host's cgroups, so that none is ever found by name.
# shellcheck shell=bash

eventually() { # CMD...
  local deadline=$((SECONDS + 180)) output
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || die "gave up on '$*': $output (the logs are in $DIR)"
    sleep 0.25
  done
}

# cgroup_v1 prints "CONTROLLERS FOLDER" for each v1 hierarchy: the folder that this process is in.
cgroup_v1() {
  local controllers path mount
  while IFS=: read -r _ controllers path; do
    [ -n "$controllers" ] || continue
    mount=$(findmnt -rnf -t cgroup -O "$controllers" -o TARGET) || continue
    echo "$controllers $mount${path%/}"
  done </proc/self/cgroup
}

# create_cgroups creates a host's cgroups and lists them in HOST.cgroups, the v2 cgroup first. Because each host has
# its own, a socket program at a node's cgroup root sees no other host.
create_cgroups() { # HOST
  local root controller parent dir
  root=$(findmnt -rnf -t cgroup2 -o TARGET) || die "cgroup v2 is not mounted"
  # A container runtime enables these controllers as it needs them, but a node's runtime cannot reach the machine's
  # root cgroup.
  for controller in cpu cpuset memory pids; do
    ! grep -qw "$controller" "$root/cgroup.controllers" || echo "+$controller" >"$root/cgroup.subtree_control"
  done
  {
    echo "$root/$NAME-$1"
    cgroup_v1 | while read -r _ parent; do echo "$parent/$NAME-$1"; done
  } >"$DIR/$1.cgroups"
  while read -r dir; do
    mkdir -p "$dir"
    if [ -e "$dir/tasks" ] && [ -e "$dir/cpuset.cpus" ]; then
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
    # A host is many processes. By default it would get only as much CPU as one compiler that runs beside it.
    [ ! -e "$dir/cpu.shares" ] || echo 4096 >"$dir/cpu.shares"
    [ ! -e "$dir/cpu.weight" ] || echo 400 >"$dir/cpu.weight"
  done <"$DIR/$1.cgroups"
}

spawn() { # HOST NAME CMD...
  local host=$1 process=$2 dir fd
  shift 2
  (
    while read -r dir; do echo "$BASHPID" >"$dir/cgroup.procs"; done <"$DIR/$host.cgroups"
    # A daemon must not keep its caller's locks and pipes open.
    for fd in "/proc/$BASHPID/fd"/*; do
      fd=${fd##*/}
      ((fd < 3)) || exec {fd}>&-
    done
    exec setsid nsenter --net="/run/netns/$NAME-$host" "$@"
  ) >>"$DIR/$process.log" 2>&1 </dev/null &
  echo $! >"$DIR/$process.pid"
  disown
}

# pid_of fails if the process has ended, even if another process has its PID by now.
pid_of() { # NAME
  local pid
  pid=$(cat "$DIR/$1.pid" 2>/dev/null) && grep -qs "^0::/$NAME-" "/proc/$pid/cgroup" &&
    [ -e "/proc/$pid/exe" ] && echo "$pid"
}

kill_process() { # NAME
  local pid
  pid=$(pid_of "$1") || return 0
  kill -KILL "$pid"
  while pid_of "$1" >/dev/null; do sleep 0.05; done
}

kill_host() { # HOST
  local dir
  [ -e "$DIR/$1.cgroups" ] || return 0
  while read -r dir; do
    [ -d "$dir" ] || continue
    [ ! -e "$dir/cgroup.kill" ] || echo 1 >"$dir/cgroup.kill"
    eventually find "$dir" -depth -type d -delete
  done <"$DIR/$1.cgroups"
  rm "$DIR/$1.cgroups"
}
