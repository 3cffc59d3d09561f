# Images of game servers as Debian ships them.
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

# load_stock makes an image of some unpacked files, with the libraries that those need. SHELL is busybox or none.
load_stock() { # NAME SHELL FOLDER PROGRAM PATH...
  local name=$1 shell=$2 folder=$3 program=$4 root libraries file
  shift 3
  ! is_current "$name" "$folder$program" "${BASH_SOURCE[0]}" || return 0
  say "loading the image $name"
  root=$(mktemp -d -p "$DIR")
  chmod 755 "$root"
  if [ "$shell" = busybox ]; then
    install -d -m 1777 "$root/tmp"
    install -D "$(command -v busybox)" "$root/bin/busybox"
    for file in $(busybox --list); do [ -e "$root/bin/$file" ] || ln -s busybox "$root/bin/$file"; done
  fi
  tar -C "$folder" -c "${@#/}" | tar -C "$root" -x
  libraries=$folder/usr/lib/$(uname -m)-linux-gnu:$folder/lib/$(uname -m)-linux-gnu
  for file in $(find "$root" \( -path "$root$program" -o -name '*.so' \) -print0 |
    LD_LIBRARY_PATH=$libraries xargs -0 ldd | grep -oP '/\S+(?= \(0x)' | sort -u); do
    install -D "$file" "$root${file#"$folder"}"
  done
  load_image "$name" "[\"$program\"]" "$root"
  rm -r "$root"
  stamp "$name" "$folder$program" "${BASH_SOURCE[0]}"
}

# Of OpenArena's 400 MB of data, its server needs only a map. It also insists on a default.cfg, which here has it
# load the game as a library, and do without bots.
load_openarena() {
  local folder=$UNPACKED/openarena game=/usr/lib/openarena-server/baseoa library
  unpack_with_libraries "$folder" openarena-server ioquake3-server openarena-081-maps
  busybox unzip -qo "$folder$game/pak1-maps.pk3" maps/oa_dm1.bsp -d "$folder$game"
  echo "set vm_game 0; set bot_enable 0" >"$folder$game/default.cfg"
  library=$(cd "$folder$game" && echo qagame*.so)
  load_stock zaroz-openarena:dev busybox "$folder" /usr/lib/ioquake3/ioq3ded /usr/games/openarena-server "$game"/{maps,default.cfg,"$library"}
}

load_stock_servers() {
  local mumble=$UNPACKED/mumble minetest=$UNPACKED/minetest
  unpack_with_libraries "$mumble" mumble-server libqt5sql5-sqlite
  load_stock zaroz-mumble:dev none "$mumble" /usr/sbin/murmurd "/usr/lib/$(uname -m)-linux-gnu/qt5/plugins/sqldrivers"
  unpack_with_libraries "$minetest" minetest-server minetest-data
  load_stock zaroz-minetest:dev busybox "$minetest" /usr/lib/minetest/minetestserver /usr/share/games/minetest/{builtin,games/devtest}
  load_openarena
}
