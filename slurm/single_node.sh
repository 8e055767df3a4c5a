#!/usr/bin/env bash
# Runs the demo through `--profile slurm` on a throwaway Slurm of one node, and checks where its jobs went.
#
#     apt-get install --no-install-recommends slurm-wlm munge iproute2
#     sudo PATH="$PWD/.venv/bin:$PATH" slurm/single_node.sh [more arguments for snakemake]
#
# The daemons live in a network namespace of their own, which has only loopback. The node's "GPU" is a null device:
# it is scheduled like a real one, and the jobs find no CUDA and use the CPU.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
namespace=knowstfm-$$
state=$(mktemp -d)
settings=/etc/netns/$namespace/slurm # `ip netns exec` shows this folder as /etc/slurm, where job steps look too
inside() { ip netns exec "$namespace" "$@"; }

clean_up() {
    inside scancel --me 2>/dev/null || true
    cat "$state"/*.pid 2>/dev/null | xargs -r kill || true
    ip netns delete "$namespace" || true
    rm -rf "/etc/netns/$namespace"
    echo "Outputs and the daemons' logs are in $state."
}
trap clean_up EXIT

chmod 755 "$state"
mkdir -p "$settings" /etc/slurm
ip netns add "$namespace"
inside ip link set lo up
inside ip address add 127.0.0.2/8 dev lo # the resolver wants one address besides 127.0.0.1

mknod "$state/gpu" c 1 3
echo "Name=gpu File=$state/gpu" >"$settings/gres.conf"
echo "CgroupPlugin=cgroup/v1" >"$settings/cgroup.conf"
cat >"$settings/slurm.conf" <<CONF
ClusterName=knowstfm
SlurmUser=root
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MinJobAge=7200
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=32000 Gres=gpu:1
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=ALL
CONF

mungekey --create --keyfile "$state/munge.key"
inside munged --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
    --log-file="$state/munged.log" --seed-file="$state/munged.seed"
inside slurmctld
inside slurmd -N localhost

# This Slurm keeps no accounts, so squeue has to report the jobs' states in place of sacct.
inside timeout 3600 snakemake "$@" --snakefile "$repository/Snakefile" --directory "$state/run" \
    --configfile "$repository/presets/demo.yaml" --profile "$repository/slurm" \
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2

# The plugin writes a job's rule into its comment.
placed=$(inside squeue --noheader --states=all --format='%P %k' | sed -E 's/rule_//; s/_wildcards.*//' | sort | uniq -c)
printf 'Jobs by partition and rule:\n%s\n' "$placed"
on_gpu=$(awk '$2 == "gpu" {print $3}' <<<"$placed" | xargs)
on_cpu=$(awk '$2 == "cpu" {print $3}' <<<"$placed" | xargs)
if [[ $on_gpu != "pretrain run_arm" || " $on_cpu " =~ \ (pretrain|run_arm)\  ]]; then
    echo "The gpu partition should have run pretrain and run_arm, and nothing else." >&2
    exit 1
fi
