#!/bin/sh
# A job that says when it ran.
echo "report at $(date +%s)"
