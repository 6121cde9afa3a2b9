"""A throw-away account whose HTCondor jobs end with it."""

from tests.backends.slurm.end_to_end.accounts import Account


def end_jobs(account):
    account.run(
        "condor_rm -all; for _ in $(seq 50); do"
        ' [ -n "$(condor_q -af ClusterId)" ] || break; sleep 0.2; done',
        check=False,
    )


def condor_account(cluster):
    account = Account(cluster)
    yield account
    end_jobs(account)
    account.close()
