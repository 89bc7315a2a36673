#!/bin/bash
# Builds the packages that guest/packages.sh installs.
source "$(dirname "$0")/../../lib.sh"
need dpkg-buildpackage dh

expect_status 0 "$SOURCE/buildlib/package-deb" --no-check
cp "$BUILD"/packages/ibverbs-trace{,-core}_*.deb "$OUT"
