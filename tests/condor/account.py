"""A throw-away account whose HTCondor jobs end with it."""

from tests.slurm.accounts import Account


def condor_account(cluster):
    account = Account(cluster)
    yield account
    account.run(
        "condor_rm -all; for _ in $(seq 50); do"
        ' [ -n "$(condor_q -af ClusterId)" ] || break; sleep 0.2; done',
        check=False,
    )
    account.close()
