#!/usr/bin/env bash
# Fails if `make generate` changes the work tree, whether or not that had uncommitted changes before.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null || true; }

before=$(checksums)
make --no-print-directory generate
if ! changes=$(diff <(echo "$before") <(checksums)); then
  echo "error: these generated files were out of date; commit them as they are now:" >&2
  awk '/^[<>]/ {print "  " $4}' <<<"$changes" | sort -u >&2
  exit 1
fi
