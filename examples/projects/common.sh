# What the recipes share. They work in the current folder.
set -euo pipefail
recipes=$(realpath "$(dirname "$0")")
jobs=-j$(nproc)

# Unpacks the upstream sources of a Debian package into a fresh folder. apt needs deb-src lines.
unpack() {
  local package=$1 folder=$2
  apt-get source -qq --download-only "$package"
  rm -rf "$folder" && mkdir "$folder"
  tar -xf "$package"_*.orig.tar.?z -C "$folder" --strip-components=1
}
