#!/bin/sh
# Takes jobs from the queue, and finishes the one in hand before it stops.
trap 'stopping=yes' TERM
echo "worker is waiting for jobs"
while [ -z "${stopping:-}" ]; do
  job=$(redis-cli -s redis.sock blpop jobs 0.2 | tail -n +2)
  [ -z "$job" ] || echo "$GREETING: $job"
done
echo "worker stopped"
