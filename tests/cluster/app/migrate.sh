#!/bin/sh
# A job that ends at once, badly.
seq 1000
exit 3
