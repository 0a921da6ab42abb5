"""A stand-in for cuda-python: the runtime's calls, and the statuses of the driver and NVRTC."""
