#!/bin/sh
# Runs a command with a network that has only loopback, and ends every process that it leaves.
set -eu
user=$([ "$(id -u)" = 0 ] || echo --map-root-user)
# shellcheck disable=SC2086 # it may be empty
exec unshare $user --net --pid --fork --kill-child --mount-proc \
  sh -c 'ip link set lo up && "$@"' isolated "$@"
