#!/bin/sh
# A web server that knows nothing of Pillion, and counts aloud.
mkdir -p /dev/shm/www/threads/a
echo hello >/dev/shm/www/threads/a/greeting
httpd -f -vv -p 127.0.0.1:8080 -h /dev/shm/www &
count=0
while sleep 0.02; do
  count=$((count + 1))
  echo "tick $count of $$"
done
