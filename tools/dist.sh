#!/bin/sh
# Writes the sdist and, from it, the wheel, to build/dist. The compiler is conda-forge's, which links
# against glibc 2.28; auditwheel refuses the wheel if it needs anything newer.
set -eu
cd "$(dirname "$0")/.."
machine=$(uname -m)
export CC="$PWD/build/manylinux/bin/$machine-conda-linux-gnu-gcc"
export PATH="$PWD/.venv/bin:$PATH"

[ -f /usr/include/stb/stb_image.h ] || { echo "dist: a wheel needs libstb-dev" >&2; exit 1; }
# This file would have every library search the compiler's own folder when it is loaded.
rm -f build/manylinux/lib/gcc/*/*/specs
rm -rf build/dist
python -m build --outdir build/dist >build/dist.log 2>&1 || { cat build/dist.log; exit 1; }
auditwheel repair --plat "manylinux_2_28_$machine" --only-plat --wheel-dir build/dist build/dist/*.whl
rm build/dist/*-linux_"$machine".whl
ls -l build/dist
