#!/usr/bin/env bash
# Runs a command as an ordinary user who has a rootless Podman and the base image localhost/skill-harness-base.
# It needs Debian or Ubuntu, and no registry: the base is imported from this machine's own packages.
# In the command, `python` and `harness` are this checkout's, and `harness-in-container` records in a container.
#
#     scripts/with_podman.sh python -m pytest -m container
set -euo pipefail
cd "$(dirname "$0")/.."

base=localhost/skill-harness-base
contents=(bash coreutils curl dash diffutils findutils gh git grep gzip make mawk procps sed tar util-linux)
contents+=(python3 python3-pip)
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
python=$PWD/.venv/bin/python user=$(id -un) become=() sudo=(sudo)
if [ "$(id -u)" = 0 ]; then
  # Root's own Python may lie in a folder that nobody else can read.
  python=/usr/bin/python3 user=skill-harness sudo=()
  become=(setpriv --reuid "$user" --regid "$user" --init-groups)
  id "$user" &>/dev/null || useradd --no-create-home "$user"
fi
state=/var/tmp/harness-podman-$(id -u "$user") # Podman takes no long path for its files

as_user() {
  "${become[@]}" env -i PATH="$state/venv/bin:$state/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin" HOME="$state" \
    LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 PYTEST_ADDOPTS="-p no:cacheprovider" \
    HYPOTHESIS_STORAGE_DIRECTORY="$state/hypothesis" SKILL_HARNESS_TEST_BASE=$base "$@"
}

install_packages() {
  local wanted=(podman runc uidmap "${contents[@]}")
  if ! dpkg -s "${wanted[@]}" &>/dev/null; then
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -y -qq "${wanted[@]}"
  fi
}

# Tests give each command a HOME of its own, so a wrapper keeps Podman to one store.
# crun refuses hybrid cgroups, and the default store of Debian 12 copies the whole image at each start.
set_up_podman() {
  install -d -m 700 -o "$user" "$state" "$state/bin" "$state/run"
  cat >"$state/bin/podman" <<EOF
#!/bin/sh
export HOME=$state XDG_RUNTIME_DIR=$state/run TMPDIR=/var/tmp PATH=/usr/bin:/usr/sbin
[ "\$1" = build ] && shift && set -- build --network none "\$@"
exec podman --runtime runc --storage-driver overlay --cgroup-manager cgroupfs --events-backend none "\$@"
EOF
  chmod 755 "$state/bin/podman"
}

# Root's checkout may lie in a folder that nobody else can enter, so the user works on a copy.
move_to_a_copy() {
  local copy=$state/copy
  rm -rf "$copy"
  mkdir -p "$copy"/{checkout,shared}
  tar --exclude=./.venv --exclude=./.git --exclude='./.*_cache' -cf - . | tar -C "$copy/checkout" --no-same-owner -xf -
  [ ! -d ../shared/acceptance ] || cp -r ../shared/acceptance "$copy/shared"
  cp -r "$site" "$copy/site"
  chmod -R a+rX "$copy"
  site=$copy/site
  cd "$copy/checkout"
  trap 'rm -rf "$state/copy"' EXIT
}

set_up_python() {
  as_user "$python" -m venv --without-pip "$state/venv"
  printf '%s\n' "$PWD" "import site; site.addsitedir('$site')" >"$(echo "$state"/venv/lib/*/site-packages)/checkout.pth"
  printf '#!/bin/sh\nexec %s -m harness "$@"\n' "$state/venv/bin/python" >"$state/bin/harness"
  cat >"$state/bin/harness-in-container" <<'EOF'
#!/bin/sh
[ "$1" = record ] && set -- "$@" --sandbox container
exec harness "$@"
EOF
  chmod 755 "$state"/bin/*
}

import_base() {
  local root=$state/base
  mkdir -p "$root"/{etc/alternatives,usr/{bin,sbin,lib,lib64},tmp,var/tmp,run}
  for folder in bin sbin lib lib64; do ln -sfn "usr/$folder" "$root/$folder"; done
  apt-cache depends --recurse --installed --important "${contents[@]}" | grep '^[a-z]' | sort -u |
    { xargs dpkg -L 2>/dev/null || true; } | grep -E '^/(usr|bin|sbin|lib|lib64)/' |
    grep -vE '^/usr/(share/(doc|man|locale|info)|bin/apt)' | sed -E 's#^/(usr/)?#usr/#' | sort -u |
    tar -C / --no-recursion --ignore-failed-read -cf - -T - 2>/dev/null | tar -C "$root" -xf -
  ln -sf mawk "$root/usr/bin/awk"
  ln -sf which.debianutils "$root/usr/bin/which"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
  tar -C "$root" --owner 0 --group 0 -cf - . | as_user podman import --quiet - $base >/dev/null
  rm -rf "$root"
}

default_base=$(.venv/bin/python -c 'from harness.spec.config import Record; print(Record().image)')
install_packages
set_up_podman
[ "$(id -u)" != 0 ] || move_to_a_copy
set_up_python
as_user podman image exists $base || import_base
# It also stands in for the default base, so that a toolkit with no settings fetches nothing.
as_user podman tag $base "localhost/$default_base"
as_user "$@"
