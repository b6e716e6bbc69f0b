#!/usr/bin/env bash
# Wraps Python's web server with Pillion, against the sandbox's Core and Pinboard, until Ctrl-C.
# PILLION_BUILD names a directory that holds the two programs already.
set -euo pipefail
. scripts/setup.sh

if [ -z "${PILLION_BUILD:-}" ]; then
  need python3
  build_release
fi
programs=$(realpath "${PILLION_BUILD:-build}")

# Settings meant for real servers must not reach the demo.
unset "${!SYNAPSYS_@}" "${!PINBOARD_@}" "${!PILLION_@}"
export no_proxy=127.0.0.1

scratch=$(mktemp -d)
sandbox='' pillion=''

# Keeps a program out of Ctrl-C's reach, so that `finish` decides the order, and ends it if this script is killed.
detached=(setpriv --pdeathsig TERM setsid)

# Pillion first: its last heartbeat needs the sandbox.
finish() {
  trap '' INT TERM HUP
  local pid
  for pid in $pillion $sandbox; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
  rm -rf "$scratch"
}
trap finish EXIT
trap 'exit 0' INT TERM HUP

exec {printed}< <(exec "${detached[@]}" "$programs/pillion-sandbox")
sandbox=$!
greeting=$(sed '/PINBOARD_WORKER_TOKEN/q' <&"$printed")
eval "$greeting"
page=$(grep -om1 'http://.*' <<<"$greeting")

mkdir "$scratch/site"
echo 'Hello from python3 -m http.server, through Pinboard and Pillion.' >"$scratch/site/index.html"

cat <<TEXT

Pillion is wrapping "python3 -m http.server", with stand-ins for Core and Pinboard.

  1. Open the sandbox's page:         $page
  2. Send a request through Pinboard: curl $PINBOARD_URL/site/alice/
     The page shows the server's log line, and where Pinboard placed "alice".
  3. Press Stop, send the request again, then press Start.

To point a Pillion of your own at this sandbox, paste this into another shell:

  unset SYNAPSYS_CORE_TOKEN_FILE PILLION_CORE_OPERATOR_PASSWORD_FILE PINBOARD_WORKER_TOKEN_FILE
$(sed -n 's/^export /  &/p' <<<"$greeting")
  $(printf %q "$programs/pillion") run --name clock -- sh -c 'while date; do sleep 1; done'

Ctrl-C here ends the demo and its sandbox.

TEXT

cd "$scratch/site"
# shellcheck disable=SC2016  # Pillion chooses $PORT.
"${detached[@]}" "$programs/pillion" run --name web --worker-name demo --heartbeat-interval 1s \
  --namespace /site --instances stateless --strip-prefix --listen 127.0.0.1:0 \
  -- sh -c 'exec "$0" -u -m http.server --bind 127.0.0.1 "$PORT"' "$python" &
pillion=$!
wait "$pillion"
