from tests.harness import until

THERE = ("--remote", "cluster", "--backend", "condor")
NEVER = ("--condor", "requirements=false")
SHELL = "executable = /bin/sh\ntransfer_executable = false\n"


def submit(account, text):
    """With condor_submit, and none of jobterm. Returns the cluster's id."""
    account.write("theirs.sub", text)
    return account.run("condor_submit -terse theirs.sub").partition(".")[0]


def queue(account, *attributes):
    """The account's queue by id, each job as a list of the attributes."""
    lines = account.run(f"condor_q -af:jt {' '.join(attributes)}").splitlines()
    return {line.split("\t")[0]: line.split("\t")[1:] for line in lines}


def listed(jobterm, check):
    """All jobs in the pool by ref, whoever launched them, once `check` accepts them."""

    def listing():
        return {job["ref"]: job for job in jobterm.json("ls", "--all", *THERE, code=None)}

    return until(lambda: check(jobs := listing()) and jobs, listing)
