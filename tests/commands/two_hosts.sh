#!/bin/bash
# Runs mpirun across two "hosts": network namespaces that are joined to each other and to nothing else.
# Usage: unshare --map-root-user --net two_hosts.sh MPIRUN_ARGUMENT...
set -eu

# mpirun calls this script again in place of ssh, with a host and a command.
if [ -n "${FAR_HOST:-}" ]; then
  exec nsenter --target "$FAR_HOST" --net --uts sh -c "${*:2}"
fi

exec {lifeline}> >(exec unshare --net --uts sh -c 'hostname far && exec cat')
export FAR_HOST=$!
until [ "$(cat /proc/$FAR_HOST/comm)" = cat ]; do sleep 0.05; done

ip link add near type veth peer name far netns $FAR_HOST
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set lo up
nsenter --target $FAR_HOST --net sh -c 'ip address add 192.0.2.2/24 dev far && ip link set far up && ip link set lo up'

mpirun --mca plm_rsh_agent "$0" --mca btl self,vader,tcp --bind-to none --host 192.0.2.1:2,192.0.2.2:2 \
  --map-by node "$@" {lifeline}>&-
