#!/bin/sh
# Keeps one dump for each day of the week. A dump takes its name only once it is whole.
set -eu
mkdir -p dumps
pg_dump --format=custom --file=dumps/partial
mv dumps/partial "dumps/$(date +%a).dump"
echo "dumped $PGDATABASE"
