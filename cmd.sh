# shellcheck shell=bash
# Where jobs run; --cmd overrides it. A site's own run.pl, slurm.pl or queue.pl works too.

export cmd="run_local.sh"
# export cmd="run_slurm.sh --mem 4G"   # with conf/slurm.conf
# export cmd="run_queue.sh --mem 4G"   # Grid Engine, with conf/queue.conf
