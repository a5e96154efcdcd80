# Finds a folder for the runner, has it uploaded if need be, and becomes it. bootstrap.c sends this
# to the target's /bin/sh, with calls to `offer` and one to `main`, and answers its messages.
# It keeps to POSIX sh and to what BusyBox has, and leaves the umask and the current folder alone.
#
# The folder holds `runner-<hash>`, the cached copy, and for each connection a hard link to it,
# `runner-<hash>.<pid>.<host>`, which is what runs. So one bot may remove another's cached copy at
# any time, and two uploads never write to one file.

say() {
  printf '\nchatluna-environment: %s\n' "$1"
}

has() {
  [ -n "$(command -v "$1")" ]
}

skip() {
  say "skipped $base: $1"
  return 1
}

# Prints the real path, though its last parts may not exist. It understands `~`.
real_path() (
  case $1 in
    '~' | '~/'*) existing=$HOME${1#'~'} ;;
    *) existing=$1 ;;
  esac
  case $existing in /*) ;; *) existing=$HOME/$existing ;; esac
  missing=
  until cd -P "$existing/" 2>/dev/null || [ -z "$existing" ]; do
    missing=/${existing##*/}$missing
    existing=${existing%/*}
  done
  printf '%s\n' "${PWD%/}${missing%/}"
)

# Files that are not the account's own, or that others can reach, could have been replaced.
make_private_folder() {
  # Nothing lies outside a workspace that is the whole disk.
  case $folder/ in "$workspace"/*) [ -z "$workspace" ] || skip 'it is inside the workspace' || return ;; esac
  [ -d "$folder" ] || (umask 077 && mkdir -p "$folder") 2>/dev/null || skip 'it is not writable' || return
  [ ! -L "$folder" ] && [ -O "$folder" ] || skip "$folder is not the account's own" || return
  chmod 700 "$folder" 2>/dev/null
  case $(ls -ld "$folder") in
    drwx--[-S]---*) ;;
    *) skip 'it cannot be made private' ;;
  esac
}

link() {
  ln "$1" "$2" 2>/dev/null || cp -p "$1" "$2" 2>/dev/null
}

is_whole() {
  [ "$(wc -c <"$own")" -eq "$size" ] 2>/dev/null
}

runs() {
  [ "$("$own" check 2>/dev/null </dev/null)" = ok ]
}

use_cached_copy() {
  [ -O "$cached" ] && link "$cached" "$own" && is_whole && runs
}

# Reads exactly the runner, so the input stays in step also when the disk is full.
receive() {
  if head -c 1 </dev/null >/dev/null 2>&1; then
    head -c "$size"
  else
    dd bs=1 count="$size" 2>/dev/null
  fi | { cat >"$own" || cat >/dev/null; } 2>/dev/null
}

upload() {
  rm -f "$own"
  # A trial script saves an upload to a folder that is mounted noexec.
  { printf '#!/bin/sh\necho ok\n' >"$own" && chmod 700 "$own"; } 2>/dev/null ||
    skip 'it is not writable' || return
  runs || skip 'it does not allow execution' || return
  say "upload $platform"
  receive
  is_whole || skip 'the runner does not fit' || return
  runs || skip "the runner does not run on $(uname -srm)" || return
  # Only a rename may take the cached name: a copy onto it would write into another bot's runner.
  draft=$cached.$$.new.$host
  link "$own" "$draft" && mv -f "$draft" "$cached" 2>/dev/null
  rm -f "$draft"
  return 0
}

# Removes the links of this host's ended connections, then other versions that have no link left.
remove_old_copies() {
  for file in "$folder"/runner-*.*."$host"; do
    pid=${file##*/}
    pid=${pid#*.}
    kill -0 "${pid%%.*}" 2>/dev/null || rm -f "$file"
  done
  for file in "$folder"/runner-*; do
    case ${file##*/} in *.*) continue ;; esac
    set -- "$file".*
    [ -e "$1" ] || rm -f "$file"
  done
}

start_in() {
  base=$1
  folder=$(real_path "$base")/$name
  cached=$folder/runner-$hash
  own=$cached.$$.$host
  make_private_folder || return
  rm -f "$own"
  if use_cached_copy || upload; then
    remove_old_copies
    say ready
    exec "$own" serve
  fi
  rm -f "$own"
}

# Arguments: a pattern for `uname -sm`, and the platform, hash and size of the runner that fits it.
offer() {
  case $system in $1) platform=$2 hash=$3 size=$4 ;; esac
}

# Arguments: the workspace, the folder's name, and the places to try for it, of which some may be empty.
main() {
  [ -z "$lacking" ] || { say "missing${lacking#,}" && return; }
  [ -n "$platform" ] || { say "unsupported $system" && return; }
  workspace=$(real_path "$1")
  name=$2
  host=$(uname -n)
  shift 2
  for place; do
    [ -z "$place" ] || start_in "$place"
  done
  say failed
}

say started
lacking=
[ -c /dev/null ] && [ -w /dev/null ] || lacking=', a writable /dev/null'
for program in cat chmod id ls mkdir rm uname wc; do
  has "$program" || lacking="$lacking, the program $program"
done
has head || has dd || lacking="$lacking, the program head or dd"
system=$(uname -sm 2>/dev/null)
platform=
cache=
[ ! -d "$HOME" ] || cache=$HOME/.cache
