#!/bin/sh
# Puts prometheus and promtool into a folder, without root and without installing a service.
# They come from Debian, since conda-forge's build has no promtool.
set -eu

destination=${1:?usage: get_prometheus.sh DEST_BIN}

has() { command -v "$1" >/dev/null; }

if has prometheus && has promtool; then
    exit 0
fi
if [ -x "$destination/prometheus" ] && [ -x "$destination/promtool" ]; then
    exit 0
fi
if ! has apt-get; then
    echo "No apt-get: the tests of the dashboard, the alerts and scraped runs will be skipped," \
        "unless prometheus and promtool are on PATH."
    exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Lists of our own, since the machine's may be empty or stale, and only root can renew them.
mkdir -p "$scratch/lists/partial" "$scratch/cache"
with_own_lists() {
    program=$1
    shift
    "$program" -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch/cache" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}
with_own_lists apt-get -qq update

# Debian 12 has both programs in one package, and later releases have two.
packages=prometheus
if with_own_lists apt-cache depends prometheus | grep -q ': promtool$'; then
    packages="prometheus promtool"
fi
(cd "$scratch" && with_own_lists apt-get -qq download $packages)
for package in "$scratch"/*.deb; do
    dpkg -x "$package" "$scratch/files"
done

mkdir -p "$destination"
cp "$scratch/files/usr/bin/prometheus" "$scratch/files/usr/bin/promtool" "$destination"
