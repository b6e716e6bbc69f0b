#!/bin/sh
# A web server that knows nothing of Pillion, and counts aloud for as long as it lives.
life=$(cut -c-8 /proc/sys/kernel/random/uuid)
count=0
while kill -0 $$ 2>/dev/null; do
  count=$((count + 1))
  echo "tick $count of $life"
  sleep 0.25
done &
exec /usr/sbin/nginx -e stderr -c /app/nginx.conf
