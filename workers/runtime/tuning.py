"""The tune job. It trains nothing itself: it submits trials as ordinary jobs, and watches them.

Everything that it knows is in those jobs' rows, so another worker can take it over at any point.
"""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.catalog import attempts, jobs
from app.catalog.attempts import Attempt
from app.catalog.tables import UNFINISHED, JobRecord, Worker, now
from app.specs.assessment import TrialSpec, TuneSpec
from app.specs.search_spaces import Range

_RANDOM_TRIALS = 8
_MAX_BUDGET_SHARE = 0.2  # for one trial, unless the spec as given takes longer
_PUBLISHING_SECONDS = 2
# How long the first trial may take, since without it there is no model.
_OVERRUN_SHARE = 1.5
_OVERRUN_SECONDS = 10

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _seconds(job: JobRecord) -> float:
    return ((job.finished_at or now()) - job.started_at).total_seconds() if job.started_at else 0.0


def _score(trial: JobRecord) -> float | None:
    return (trial.result or {}).get("score")


class Tuner:
    def __init__(self, attempt: Attempt, fields: dict[str, Any]) -> None:
        self.attempt = attempt
        self.spec = TuneSpec.model_validate(fields)
        self.space = {name: self._distribution(name, values) for name, values in (self.spec.space or {}).items()}
        self._wanted: list[dict[str, Any]] = []  # settings to submit at the next turn
        self._trials: list[JobRecord] = []
        self._vacancies = 0
        self._running_since = now()

    def _distribution(self, name: str, values: Range | list[Any]) -> BaseDistribution:
        if not isinstance(values, Range):
            return CategoricalDistribution(values)
        if isinstance(getattr(self.spec.trial_spec({name: values.low}), name), int):
            return IntDistribution(int(values.low), int(values.high), log=values.log)
        return FloatDistribution(values.low, values.high, log=values.log)

    def turn(self, session: Session) -> bool:
        """Do what is due. False once the job has ended or is no longer ours."""
        if not (job := attempts.owned(session, self.attempt)):
            return False
        trials = self._trials = list(session.scalars(select(JobRecord).filter_by(parent=job.id).order_by(JobRecord.id)))
        self._vacancies = 0
        # The budget runs from the first trial's start, since other jobs may hold the workers until then.
        spent = (now() - trials[0].started_at).total_seconds() if trials and trials[0].started_at else 0.0
        job.stage = "tuning"
        job.progress = round(min(0.99, spent / self.spec.budget_seconds), 3)
        if trials and trials[-1].spec["final"]:
            if trials[-1].state not in UNFINISHED:  # had it succeeded, this job would have too
                self._fail(session, job, trials[-1])
            return True
        running = [trial for trial in trials if trial.state in UNFINISHED]
        best = max((trial for trial in trials if _score(trial) is not None), key=lambda t: _score(t) or 0, default=None)
        out_of_time = spent + (_seconds(best) + _PUBLISHING_SECONDS if best else 0) > self.spec.budget_seconds
        ran = self._seconds_running(trials)
        exhausted = len(trials) >= self.spec.max_trials and not running
        if best and (out_of_time or exhausted):
            self._submit_final(session, job, best)
        elif trials and not best and not running and (out_of_time or exhausted or self._is_hopeless(trials[0])):
            self._fail(session, job, trials[0])
        elif not best and ran > _OVERRUN_SHARE * self.spec.budget_seconds + _OVERRUN_SECONDS:
            attempts.fail(session, job, self._budget_too_small(trials[0], ran))
        elif not (trials and out_of_time):
            longest = max(_MAX_BUDGET_SHARE * self.spec.budget_seconds, 3 * _seconds(trials[0])) if best else None
            for trial in running:
                if longest and _seconds(trial) > longest:
                    jobs.finish(session, trial, "cancelled")
            self._top_up(session, job, len(running))
        return True

    def _seconds_running(self, trials: list[JobRecord]) -> float:
        """Measure how long trials have run without a break. A restart or a wait in the queue is not their fault."""
        if not any(trial.state == "running" for trial in trials):
            self._running_since = now()
        return (now() - self._running_since).total_seconds()

    def _budget_too_small(self, first: JobRecord, spent: float) -> dict[str, str]:
        message = (
            f"No trial ended within `budget_seconds`: after {spent:,.0f} s, the first was {first.progress:.0%} done. "
            "Raise it to ten times what a trial takes, or give `spec` fewer `epochs`."
        )
        return {"code": "budget_too_small", "message": message}

    @staticmethod
    def _is_hopeless(first: JobRecord) -> bool:
        """Tell whether the first trial failed because of its data, so that no setting will help."""
        return bool(first.error) and (first.error or {})["code"] not in (
            "diverged",
            "empty_vocabulary",
            "out_of_memory",
        )

    def _top_up(self, session: Session, job: JobRecord, running: int) -> None:
        # The first trial is the spec as given. It runs alone, so that the others find its tokens cached.
        wanted = self._wanted if self._trials else [{}]
        self._wanted = []
        for settings in wanted:
            self._submit(session, job, settings, final=False)
        if self._trials and self._trials[0].state not in UNFINISHED:
            workers = session.scalar(select(func.count()).select_from(Worker)) or 1
            left = self.spec.max_trials - len(self._trials)
            self._vacancies = min(workers + 1 - running, left) - len(wanted)  # one waits in the queue

    def think(self) -> None:
        """Choose the next settings. It takes a while, so it is done outside any transaction."""
        if self._vacancies <= 0:
            return
        sampler = optuna.samplers.TPESampler(seed=len(self._trials), n_startup_trials=_RANDOM_TRIALS, multivariate=True)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        worst = min((score for trial in self._trials if (score := _score(trial)) is not None), default=0.0)
        for trial in self._trials[1:]:
            if trial.state not in UNFINISHED:
                value = worst if (score := _score(trial)) is None else score
                study.add_trial(
                    optuna.trial.create_trial(params=self._settings(trial), distributions=self.space, value=value)
                )
        self._wanted = [study.ask(self.space).params for _ in range(self._vacancies)]

    def _settings(self, trial: JobRecord) -> dict[str, Any]:
        return {name: trial.spec["spec"][name] for name in self.space}

    def _submit(self, session: Session, job: JobRecord, settings: dict[str, Any], final: bool) -> None:
        if self.spec.objective.task == "next_item" and not final:
            # Items are tuned on those just before the held-out ones, so a trial trains on neither.
            settings = settings | {"holdout_last": 2 * getattr(self.spec.spec, "holdout_last", 0)}
        spec = self.spec.trial_spec(settings | {"promote": self.spec.promote or self.spec.spec.promote})
        jobs.submit(
            session, TrialSpec(type="trial", spec=spec, objective=self.spec.objective, final=final), parent=job.id
        )

    def _submit_final(self, session: Session, job: JobRecord, best: JobRecord) -> None:
        for trial in self._trials:
            if trial.state in UNFINISHED:
                jobs.finish(session, trial, "cancelled")
        job.result = {"best": self._report(best), "trials": list(map(self._report, self._trials))}
        self._submit(session, job, self._settings(best), final=True)

    def _report(self, trial: JobRecord) -> dict[str, Any]:
        return {
            "job": trial.id,
            "state": trial.state,
            "settings": self._settings(trial),
            "score": _score(trial),
            "coverage": (trial.result or {}).get("coverage"),
            "seconds": round(_seconds(trial), 2),
            "error": trial.error,
        }

    @staticmethod
    def _fail(session: Session, job: JobRecord, trial: JobRecord) -> None:
        cancelled = {"code": "trial_cancelled", "message": f"Its trial {trial.id} was cancelled. Submit the job again."}
        attempts.fail(session, job, trial.error or cancelled)
