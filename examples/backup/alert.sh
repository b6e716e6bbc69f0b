#!/bin/sh
# Posts what failed and why. The process's last lines come on stdin.
set -eu
{
  echo "$PILLION_PROCESS failed ($PILLION_REASON, status $PILLION_EXIT_STATUS)"
  cat
} | curl --fail --silent --show-error --header 'Content-Type: text/plain' --data-binary @- "$ALERT_URL"
