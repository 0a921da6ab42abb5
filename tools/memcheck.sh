#!/bin/sh
# Runs the GPU tests with every program under compute-sanitizer, and counts its verdicts.
#
#   memcheck.sh PYTEST...
set -eu
logs=$PWD/build/memcheck
rm -rf "$logs"
mkdir -p "$logs"
# Tenon asks the driver about bad pointers, so a call that fails is no finding.
# With NVTX, a first run would not be the graph that it otherwise is.
"$@" --wrapper="compute-sanitizer --tool memcheck --report-api-errors no --error-exitcode 99 --require-cuda-init no --nvtx no --log-file $logs/%p.log"
cat "$logs"/*.log | grep "ERROR SUMMARY" | sort | uniq -c
