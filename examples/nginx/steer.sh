#!/bin/sh
# Sends signals for an nginx that knows nothing of Zaroz: ready once it answers, and full at MAX_CLIENTS.
# Repeating a signal costs nothing, so this script keeps no state and survives a restart of nginx.
cd "${ZAROZ_DIR:-/zaroz}/signals" || exit
trap exit TERM QUIT
while sleep 1; do
  # One of the active connections is this script's own.
  clients=$(curl -fsS --max-time 2 http://127.0.0.1:8081 | awk '/^Active/ {print $3 - 1}')
  [ -n "$clients" ] || continue
  if [ "$clients" -lt "$MAX_CLIENTS" ]; then echo true; else echo false; fi >accepting
  if [ "$clients" -gt 0 ]; then echo >busy; else echo >idle; fi
  echo >ready
done
