# shellcheck shell=bash
# Installing Debian packages. scripts/setup.sh sources this.

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

# run_apt ARGUMENT...: apt-get, silent unless it fails. It waits up to 15 minutes for another apt to finish.
# apt's own DPkg::Lock::Timeout would do for only one of its three locks.
run_apt() {
  local output deadline=''
  # SYSTEMD_OFFLINE keeps a package from starting its server.
  until output=$("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
    apt-get -qq "$@" 2>&1 </dev/null); do
    if [[ $output != *'Could not get lock'* ]] || ((SECONDS > ${deadline:-SECONDS})); then
      echo "$output" >&2
      return 1
    fi
    [ -n "$deadline" ] || echo 'dev: waiting for another apt to finish' >&2
    deadline=${deadline:-$((SECONDS + 900))}
    sleep 2
  done
}

# Once in a run is enough.
update_apt() {
  [ -n "${apt_is_updated:-}" ] || run_apt update
  apt_is_updated=1
}

# offered PACKAGE: prints the version that apt would install, if there is one.
offered() {
  LC_ALL=C apt-cache policy "$1" | sed -n '/(none)/d; s/^  Candidate: //p'
}

# Prints this machine's mirror. If it has none of Debian's, debootstrap chooses.
debian_mirror() {
  update_apt
  # shellcheck disable=SC2016  # apt expands it.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n '/^http/ { p; q }' || true
}

has_apt() {
  command -v apt-get >/dev/null
}

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
  if ! has_apt; then
    echo "dev: no apt here, so these must be installed already: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  # The tests run their own copies of these, so one that arrives now is not to start at boot.
  local server absent=()
  for server in nginx php8.2-fpm php8.4-fpm prometheus redis-server supervisor unicorn; do
    [ -e "/etc/init.d/$server" ] || absent+=("$server")
  done
  echo "dev: installing ${missing[*]}" >&2
  update_apt
  run_apt install --no-install-recommends "${missing[@]}"
  for server in "${absent[@]}"; do
    [ ! -e "/etc/init.d/$server" ] || "${as_root[@]}" /usr/sbin/update-rc.d "$server" disable
  done
}
