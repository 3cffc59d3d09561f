#!/bin/sh
# Speaks for an nginx that knows nothing of Zaroz: ready once it answers, and full at MAX_CLIENTS.
# Saying the same again costs nothing, so this keeps no state, and nginx may restart under it.
cd "${ZAROZ_DIR:-/zaroz}/signals" || exit
trap exit TERM QUIT
while sleep 1; do
  # One of the connections is this one.
  clients=$(curl -fsS --max-time 2 http://127.0.0.1:8081 | awk '/^Active/ {print $3 - 1}')
  [ -n "$clients" ] || continue
  if [ "$clients" -lt "$MAX_CLIENTS" ]; then echo true; else echo false; fi >accepting
  if [ "$clients" -gt 0 ]; then echo >busy; else echo >idle; fi
  echo >ready
done
