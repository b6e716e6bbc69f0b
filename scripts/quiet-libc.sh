#!/usr/bin/env bash
# usage: quiet-libc.sh OBJCOPY LIBC_A COPY
# glibc makes the linker warn that these functions need shared libraries at run time. Pillion uses only the built-in
# name services (src/os/name_services.cpp), and OpenSSL calls dlopen only for a module that its configuration names.
# The linker cannot turn off single warnings, so this copies the library without their text. All others stay.
set -euo pipefail
objcopy=$1 library=$2 copy=$3

functions=(dlopen getaddrinfo gethostbyname getgrouplist getgrnam{,_r} getpwnam{,_r} getpwuid{,_r})
"$objcopy" --enable-deterministic-archives "${functions[@]/#/--remove-section=.gnu.warning.}" "$library" "$copy.new"

# An unchanged copy keeps its date, so that nothing is linked again.
if cmp --silent "$copy.new" "$copy"; then rm "$copy.new"; else mv "$copy.new" "$copy"; fi
