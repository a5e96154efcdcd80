# Runs in an E2B sandbox. $1 is the workspace; the rest are the runners on offer, each PLATFORM:HASH:BYTES.
# It prints "ready" and becomes the runner, or prints "PLATFORM PATH" to have that runner uploaded there.
case $1 in
  /*) root=$1 ;;
  "~" | "~/"*) root=$HOME${1#"~"} ;;
  *) root=$HOME/$1 ;;
esac
shift

cpu=$(uname -m)
case $cpu in
  x86_64) cpu=x64 ;;
  aarch64) cpu=arm64 ;;
esac
platform=linux-$cpu
for offer; do
  case $offer in "$platform":*) bytes=${offer##*:} hash=${offer#*:} && hash=${hash%:*} ;; esac
done

is_private() { [ ! -L "$1" ] && [ -d "$1" ] && [ -O "$1" ]; }

# An upload is not atomic, so it gets the runner's name only when all of it is there.
accept_upload() {
  [ -f "$folder/upload" ] && [ "$(wc -c <"$folder/upload")" -eq "$bytes" ] && chmod 700 "$folder/upload" &&
    rm -rf "$folder"/runner-* && mv "$folder/upload" "$runner"
}

# On a noexec mount no file counts as executable.
can_take_upload() {
  rm -rf "$folder/upload" && true >"$folder/upload" && chmod 700 "$folder/upload" && [ -x "$folder/upload" ]
}

for parent in /var/tmp "$HOME/.cache" /tmp; do
  folder=$parent/chatluna-environment
  runner=$folder/runner-$hash
  case $folder/ in "${root%/}"/*) [ "$root" = / ] || continue ;; esac
  [ -d "$folder" ] || mkdir -p "$folder" 2>/dev/null
  is_private "$folder" && chmod 700 "$folder" || continue

  accept_upload 2>/dev/null
  if [ "$("$runner" check 2>/dev/null </dev/null)" = ok ]; then
    echo ready
    exec "$runner" serve
  fi
  if can_take_upload 2>/dev/null; then
    echo "$platform $folder/upload"
    exit
  fi
done
echo "none of /var/tmp, ~/.cache and /tmp is writable, allows programs and lies outside the workspace" >&2
exit 1
