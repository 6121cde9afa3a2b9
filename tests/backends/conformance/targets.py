from tests.backends.conformance.bench import Target

_SBATCH = """#!/bin/sh
#SBATCH --array=0-2
echo $SLURM_ARRAY_TASK_ID "$WORD"; [ $SLURM_ARRAY_TASK_ID != 1 ]
"""
_SUBMIT = """executable = /bin/sh
arguments = "-c 'echo $(Process) ""$WORD""; [ $(Process) != 1 ]'"
output = out.$(Process)
queue 3
"""

TARGETS = {
    "direct": Target("direct"),
    "host": Target(
        *("direct", "cluster"),
        only=(
            "a_sequence_goes_on_past_a_failure",
            "a_job_past_its_time_has_failed_whatever_it_exits_with",
            "arguments_and_environment_arrive_byte_for_byte",
            "files_reach_a_job_and_its_results_last",
            "a_job_runs_in_a_folder_that_is_already_there",
            "a_job_spans_hosts",
            "a_result_needs_every_host_to_succeed",
            "only_a_successful_jobs_work_counts_as_done",
            "what_a_finished_job_leaves_running_does_not_make_it_run_again",
            "writing_to_dev_stderr_does_not_cut_the_log",
            "what_a_cancelled_job_wrote_is_made_again",
            "no_retry_loads_a_checkpoint_that_a_fresh_start_rejected",
        ),
    ),
    "slurm": Target("slurm", "cluster", "a100", _SBATCH),
    "condor": Target("condor", "cluster", "v100", _SUBMIT),
    "transfer": Target(
        *("condor", "cluster", "v100", _SUBMIT, 'condor = { should_transfer_files = "YES" }'),
        only=(
            "a_failure_holds_what_needs_it_until_it_is_resumed",
            "a_failure_is_retried_so_many_times",
            "a_warned_job_resumes_from_its_checkpoint",
            "a_cancelled_job_is_not_retried_and_the_batch_goes_on",
            "a_result_is_required_and_not_made_twice",
            "only_a_successful_jobs_work_counts_as_done",
            "what_a_finished_job_leaves_running_does_not_make_it_run_again",
            "writing_to_dev_stderr_does_not_cut_the_log",
            "what_a_cancelled_job_wrote_is_made_again",
            "no_retry_loads_a_checkpoint_that_a_fresh_start_rejected",
            "a_log_is_read_and_a_failure_is_told",
            "each_task_of_a_script_is_a_job",
            "arguments_and_environment_arrive_byte_for_byte",
            "files_reach_a_job_and_its_results_last",
            "a_job_runs_in_a_folder_that_is_already_there",
        ),
    ),
}
