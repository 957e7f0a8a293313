#!/usr/bin/env bash
# Runs Python for 64-bit Arm under emulation, with these arguments. It needs Debian's qemu-user and mmdebstrap.
set -euo pipefail
root="$PWD/build/arm"
if [ ! -e "$root/ready" ]; then
    rm -rf "$root" && mkdir -p build
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6 trixie "$root"
    ln -s usr/lib "$root/lib"  # Extracting packages does not make this link.
    python3 -m pip install --quiet --target "$root/site" --only-binary=:all: --python-version 3.13 \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        hypothesis joblib numba pandas psutil pytest rich scikit-learn
    touch "$root/ready"
fi
# LLVM would read the host's processor from /proc.
export NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES=+neon NUMBA_CACHE_DIR="$root/cache" PYTHONPATH="$root/site:$PWD"
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3.13" "$@"
