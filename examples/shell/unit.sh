#!/bin/sh
# A unit in shell. It signals by file and waits with curl's long-polls. It plays
# one pretend match for each allocation, until it is told to drain.
#
#   zaroz dev -- sh examples/shell/unit.sh
#   allocate {"players": ["ada", "lin"]}
#   drain stop
set -eu
cd "${ZAROZ_DIR:-/zaroz}"

# The socket is briefly away while the agent is upgraded, and /allocation
# answers 503 while the cluster is unreachable. Neither is a reason to stop.
ask() {
	until curl --silent --fail --unix-socket signal.sock "http://unit/$1"; do sleep 1; done
}

played=0
echo >signals/ready
while :; do
	state=$(ask state)
	allocation=$(curl --silent --fail --unix-socket signal.sock "http://unit/allocation?wait=1&after=$played") || {
		allocation=null
		sleep 1
	}
	if [ "$allocation" != null ]; then
		played=$(printf %s "$allocation" | sed 's/.*"generation":\([0-9]*\).*/\1/')
		echo >signals/busy
		printf 'match %s starts with %s\n' "$played" "$(ask user-data)"
		sleep 1
		echo "match $played is over"
		echo >signals/idle
	elif [ "$state" != "${state#*'"draining":true'}" ]; then
		echo "leaving"
		exit 0
	fi
done
