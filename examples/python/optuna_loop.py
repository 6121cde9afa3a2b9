"""Your own Optuna study, with each trial as a job and three at a time.

python optuna_loop.py 9
"""

import sys
from concurrent.futures import FIRST_COMPLETED, wait

import optuna
from fit import fit

import jobterm

trials, running = int(sys.argv[1]), {}
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
with jobterm.Executor(name="trial") as pool:
    while running or len(study.trials) < trials:
        while len(running) < 3 and len(study.trials) < trials:
            trial = study.ask()
            running[pool.submit(fit, lr=trial.suggest_float("lr", 1e-3, 0.5, log=True))] = trial
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            if future.exception():
                study.tell(running.pop(future), state=optuna.trial.TrialState.FAIL)
            else:
                study.tell(running.pop(future), future.result())
print(f"best: lr={study.best_params['lr']} loss={study.best_value:.4f}")
