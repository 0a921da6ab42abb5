#!/bin/sh
# Installs what a target of the Makefile needs and the machine lacks, and says so.
#
#   setup.sh build | python | test | lint | nvrtc | every-nvrtc | fuzz | arm | windows | ray | dist
set -eu
cd "$(dirname "$0")/.."

packages=""
# need PACKAGE COMMAND...: the Debian package to install if the command fails.
need() {
  package=$1
  shift
  "$@" >/dev/null 2>&1 || packages="$packages $package"
}

install_packages() {
  [ -n "$packages" ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "setup: please install your system's equivalents of:$packages" >&2
    exit 1
  fi
  echo "setup: installing with apt-get:$packages"
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  # shellcheck disable=SC2086 # a list of words
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >/dev/null
  packages=""
}

# Tenon builds without stb, so a machine that cannot install it is asked only once.
install_stb() {
  [ ! -f /usr/include/stb/stb_image.h ] && [ ! -f build/stb-asked ] || return 0
  mkdir -p build && touch build/stb-asked
  ! command -v apt-get >/dev/null || timeout --foreground 60 tools/setup.sh stb ||
    echo "setup: libstb-dev, which is for pictures, could not be installed; going on" >&2
}

links() { echo 'int main(void) { return 0; }' | "${CC:-cc}" -x c - -o /dev/null; }

links_fuzzer() {
  echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' | clang -fsanitize=fuzzer,address -x c - -o /dev/null
}

has_python_headers() {
  [ -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ]
}

make_venv() {
  [ ! -x .venv/bin/pip ] || return 0
  need "python3-venv ca-certificates" python3 -c "import ensurepip, venv"
  install_packages
  python3 -m venv .venv
}

pip_install() {
  make_venv
  echo "setup: installing into .venv: $*"
  .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# The library's own refusal says which version suits the driver and the GPU.
install_nvrtc() {
  case $(build/tenon doctor) in
    *"install the CUDA 12"*) pip_install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 ;;
    *"install the CUDA 13"*) pip_install "nvidia-cuda-nvrtc==13.*" "nvidia-cuda-runtime==13.*" ;;
    *) return 0 ;;
  esac
  ln -sfn "$(dirname "$(find "$PWD/.venv" -name 'libnvrtc.so.1?' | head -n 1)")" .venv/nvrtc
}

case $1 in
  build | python)
    need "gcc libc6-dev" links
    need cmake cmake --version
    [ "$1" = build ] || need python3-dev has_python_headers
    install_packages
    install_stb
    ;;
  stb)
    need libstb-dev false
    install_packages 2>/dev/null
    ;;
  lint)
    need mingw-w64-common test -f /usr/share/mingw-w64/include/windows.h
    install_packages
    ;;
  test)
    need g++ c++ --version
    need binutils readelf --version
    need pkgconf pkg-config --version
    install_packages
    if ! cmp -s tests/requirements.txt .venv/requirements.txt; then
      pip_install -r tests/requirements.txt
      cp tests/requirements.txt .venv/
    fi
    ;;
  nvrtc) install_nvrtc ;;
  every-nvrtc)
    install_nvrtc
    [ -d .venv/nvrtc12 ] || pip_install --target .venv/nvrtc12 nvidia-cuda-nvrtc-cu12
    ;;
  windows)
    need gcc-mingw-w64-x86-64-win32 x86_64-w64-mingw32-gcc --version
    need "wine wine64" wine --version
    install_packages
    ;;
  ray)
    need iproute2 ip -V
    install_packages
    .venv/bin/python -c "import psutil, ray.data, ray.serve" 2>/dev/null ||
      pip_install psutil "ray[data,serve]"
    ;;
  dist)
    if ! command -v micromamba >/dev/null; then
      echo "setup: please install micromamba, which fetches a compiler for glibc 2.28" >&2
      exit 1
    fi
    need git git --version
    install_packages
    [ -x .venv/bin/auditwheel ] || pip_install auditwheel build patchelf
    platform=linux-$(uname -m | sed s/x86_64/64/)
    [ -x build/manylinux/bin/python ] || micromamba create -y -q -p "$PWD/build/manylinux" \
      -c conda-forge "gcc_$platform=13" "sysroot_$platform=2.28" python=3.8
    ;;
  arm)
    need "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" aarch64-linux-gnu-gcc --version
    need qemu-user qemu-aarch64 --version
    install_packages
    ;;
  fuzz)
    need "clang libclang-rt-dev g++" links_fuzzer
    need llvm llvm-symbolizer --version
    install_packages
    ;;
esac
