# Images of game servers as Debian ships them, for the tests of drains.
# shellcheck shell=bash

# unpack_with_libraries unpacks packages into a folder, with the dependencies that the machine lacks.
unpack_with_libraries() { # FOLDER PACKAGE...
  local folder=$1 work packages file
  shift
  [ ! -d "$folder" ] || return 0
  update_apt "$@"
  packages=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" && $2 ~ /^lib/ {print $2}')
  mkdir -p "${folder%/*}"
  work=$(mktemp -d "$folder.XXXXXX")
  (cd "$work" && printf '%s\n' "$@" "$packages" | sort -u | xargs apt-get download -qq -o APT::Sandbox::User=root)
  for file in "$work"/*.deb; do dpkg-deb --extract "$file" "$work" && rm "$file"; done
  mv -T "$work" "$folder"
}

# load_stock makes an image of busybox and some unpacked files, with the libraries that those need.
load_stock() { # NAME FOLDER PROGRAM PATH...
  local name=$1 folder=$2 program=$3 root libraries file
  shift 2
  ! is_current "$name" "$folder$program" || return 0
  say "loading the image $name"
  root=$(mktemp -d -p "$DIR")
  chmod 755 "$root"
  install -d -m 1777 "$root/tmp"
  install -D "$(command -v busybox)" "$root/bin/busybox"
  for file in $(busybox --list); do [ -e "$root/bin/$file" ] || ln -s busybox "$root/bin/$file"; done
  tar -C "$folder" -c "${@#/}" | tar -C "$root" -x
  libraries=$folder/usr/lib/$(uname -m)-linux-gnu:$folder/lib/$(uname -m)-linux-gnu
  for file in $(find "$root" \( -path "$root$program" -o -name '*.so' \) -print0 |
    LD_LIBRARY_PATH=$libraries xargs -0 ldd | grep -oP '/\S+(?= \(0x)' | sort -u); do
    install -D "$file" "$root${file#"$folder"}"
  done
  load_image "$name" "[\"$program\"]" "$root"
  rm -r "$root"
  stamp "$name" "$folder$program"
}

load_stock_servers() {
  local mumble=$UNPACKED/mumble minetest=$UNPACKED/minetest
  unpack_with_libraries "$mumble" mumble-server libqt5sql5-sqlite
  load_stock zaroz-mumble:dev "$mumble" /usr/sbin/murmurd "/usr/lib/$(uname -m)-linux-gnu/qt5/plugins/sqldrivers"
  unpack_with_libraries "$minetest" minetest-server minetest-data
  load_stock zaroz-minetest:dev "$minetest" /usr/lib/minetest/minetestserver /usr/share/games/minetest/{builtin,games/devtest}
}
