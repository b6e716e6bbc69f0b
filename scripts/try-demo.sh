#!/usr/bin/env bash
# Runs ./dev demo, sends the request that it suggests, and ends it. Fails if anything on the way printed a warning.
set -euo pipefail
printed=$(mktemp)
./dev demo > >(tee "$printed") 2>&1 &
demo=$!
trap 'kill "$demo" 2>/dev/null || true; rm "$printed"' EXIT

until url=$(grep -oP 'through Pinboard: curl \K\S+' "$printed"); do
  kill -0 "$demo" 2>/dev/null || { echo 'dev: the demo ended before it was ready' >&2 && exit 1; }
  sleep 1
done
if sed '/^Pillion is wrapping/q' "$printed" | grep -iE 'warning[: ]|deprecat|debconf|^W: ' >&2; then
  echo 'dev: the build printed those warnings' >&2
  exit 1
fi

curl --silent --show-error --fail --noproxy '*' --max-time 10 --retry 30 --retry-delay 1 "$url" 2>&1 | grep 'Hello from python3'
kill "$demo"
wait "$demo"
echo 'dev: the demo served a request through Pinboard'
