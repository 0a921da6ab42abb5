// The share of the machine that a container allows.
#pragma once

// The tightest CPU quota of this process's control groups, in whole CPUs and rounded up, or
// INT_MAX. `root` goes before /proc and /sys, and is "" except in tests.
int tn_cpu_quota(const char *root);
