# shellcheck shell=sh
# The cluster at a glance. Inputs: common.sh, checkup.sh and the engine's session.sh.
section private; ask scontrol show config | sed -n 's/^PrivateData *= //p'
section partitions
ask sinfo --noheader --format='%P|%a|%l' || {
  unless_private
  ask scontrol --oneliner show partition |
    sed -nE 's/^PartitionName=([^ ]*).* Default=(Y?).* MaxTime=([^ ]*).* State=([^ ]*).*/\1 \2|\4|\3/p' | sed 's/ Y|/*|/'
}
section nodes
ask sinfo --noheader --Node --Format='NodeList:|,PartitionName:|,StateLong:|,CPUsState:|,Gres:|,GresUsed:|,Reason:' ||
  unless_private
# Alike jobs are counted here, so that a long queue makes a short answer.
section queue
ask squeue --noheader --all --array --states=PENDING,RUNNING,SUSPENDED \
  --Format='UserName:|,StateCompact:|,Partition:|,tres-alloc:|,tres-per-node:' | sort | uniq -c
section reservations; ask scontrol --oneliner show reservation
section associations; listed associations user="$(id -un)" format=account,qos,maxwall,maxjobs,maxsubmitjobs,grptres
section qos; listed qos format=name,maxwall,maxjobsperuser,maxsubmitjobsperuser,maxtresperuser
section shares; ask sshare --noheader --parsable2 --Users --format=account,fairshare 2>/dev/null || true
