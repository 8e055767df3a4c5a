#!/usr/bin/env bash
# Runs the demo through `--profile slurm` on a throwaway Slurm of one node, and checks where its jobs went.
#
#     apt-get install --no-install-recommends slurm-wlm munge iproute2
#     sudo PATH="$PWD/.venv/bin:$PATH" slurm/single_node.sh [--layout NAME] [arguments for snakemake]
#
# Layouts: `shipped` fits the profile as it is. `renamed` has other partition names, `gres` takes only --gres, and
# `no-gpu` has one partition and no GPU; for these, partitions.yaml is edited as docs/clusters.md says.
# In `broken-gpu` the jobs are told of the GPU, so those that got it must fail.
#
# The daemons live in a network namespace of their own, which has only loopback. The node's "GPU" is a null device:
# it is scheduled like a real one, but hidden from the jobs, which use the CPU.
set -euo pipefail

layout=shipped
if [[ ${1-} == --layout ]]; then
    layout=$2
    shift 2
fi
cpu=cpu gpu=gpu gres=null hide_gpu=true
case $layout in
shipped) ;;
renamed) cpu=batch gpu=accelerated ;;
gres) gres='"gpu:1"' ;;
no-gpu) cpu=batch gpu= ;;
broken-gpu) hide_gpu=false ;;
*) echo "There is no layout $layout." >&2 && exit 2 ;;
esac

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
[[ -z $gpu ]] || echo "Name=gpu File=$state/gpu" >"$settings/gres.conf"
echo '#!/bin/sh' >"$state/prolog"
chmod 755 "$state/prolog"
if $hide_gpu; then
    printf 'echo unset %s\n' SLURM_STEP_GPUS SLURM_JOB_GPUS SLURM_GPUS_ON_NODE >>"$state/prolog"
fi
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
TaskProlog=$state/prolog
${gpu:+GresTypes=gpu}
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 ${gpu:+Gres=gpu:1}
PartitionName=$cpu Nodes=ALL MaxTime=2-0 Default=YES
${gpu:+PartitionName=$gpu Nodes=ALL MaxTime=2-0}
CONF

mungekey --create --keyfile "$state/munge.key"
inside munged --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
    --log-file="$state/munged.log" --seed-file="$state/munged.seed"
inside slurmctld
inside slurmd -N localhost

cp -r "$repository/slurm" "$state/profile"
# This Slurm keeps no accounts, so squeue has to report the jobs' states in place of sacct.
run() {
    inside timeout 3600 snakemake "$@" --snakefile "$repository/Snakefile" --directory "$state/run" \
        --configfile "$repository/presets/demo.yaml" --profile "$state/profile" --latency-wait 5 \
        --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2
}
if [[ $cpu != cpu ]] && run "$@"; then
    echo "The unedited profile should have been refused." >&2
    exit 1
fi
cat >"$state/profile/partitions.yaml" <<PARTITIONS
partitions:
  $cpu: {max_runtime: 2880, max_gpu: 0}
  ${gpu:+$gpu: {max_runtime: 2880, max_gpu: 1\}}
gres: $gres
PARTITIONS
status=0
run "$@" || status=$?

# The plugin writes a job's rules into its comment. --gres shows as a request per node, and --gpus as one per job.
placed=$(inside squeue --noheader --states=all --Format=Partition:12,tres-per-job:12,tres-per-node:12,TimeLimit:10,State:11,Comment:200 |
    sed -E 's/rule_//; s/_wildcards.*//; s/ +$//' | sort)
printf 'Partition, --gpus, --gres, time limit, state and rules of each submission:\n%s\n' "$placed"
expected="${gpu:-$cpu} N/A N/A"
[[ -z $gpu ]] || expected="$gpu gres:gpu:1 N/A"
[[ $gres == null ]] || expected="$gpu N/A gres:gpu:1"
misplaced=$(awk -v trains="$expected" -v others="$cpu N/A N/A" \
    '$1 " " $2 " " $3 != ($6 ~ /pretrain|run_arm|attention_maps|rehearse/ ? trains : others)' <<<"$placed")
if [[ -n $misplaced ]]; then
    printf 'Only tuning and pretraining should ask for the GPU, and in the right way. These did not:\n%s\n' "$misplaced" >&2
    exit 1
fi
exit $status
