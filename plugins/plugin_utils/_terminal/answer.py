"""What the playbook was asked: the job's story, what was repaired or changed, where a rollout stands."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.base.text import counted
from .._base.hostlist import fold
from .._report import topics
from .._report.story import gap_lines, outcome_lines, story_lines
from .._report.tally import Tally
from .._rollout.progress import progress_lines
from .lines import Line, Section, headed, plain_lines
from .run import Run

MOST_LINES = 12


def topic(tally: Tally, heading: str, most: int) -> Section:
    hosts_by_line = tally.topics.get(heading, {})
    commonest_first = sorted(hosts_by_line, key=lambda line: -len(hosts_by_line[line]))
    texts = [f"  {fold(hosts_by_line[line], 40)}: {line}" for line in commonest_first[:most]]
    if len(commonest_first) > most:
        texts.append(f"  and {len(commonest_first) - most:,} more in the report")
    return headed(heading, texts)


def _exits(tally: Tally, is_whole: bool) -> Iterator[str]:
    if tally.exit_count > tally.listed_exits:
        yield f"  {tally.exit_count - tally.listed_exits:,} earlier ones are only counted"
    if tally.listed_exits > len(tally.exits):
        yield f"  {tally.listed_exits - len(tally.exits):,} earlier ones are in the report"
    only_at_schedd = []
    if tally.schedds:
        only_at_schedd = [run for run in tally.schedds["runs"] if not run.get("has_exit")]
        unlisted = tally.schedds.get("run_count", 0) - len(tally.schedds["runs"])
        if unlisted > 0:
            yield f"  {counted(unlisted, 'earlier run')} at the schedds are only counted"
    if len(only_at_schedd) > MOST_LINES:
        yield f"  {len(only_at_schedd) - MOST_LINES:,} earlier ones that only a schedd knows are in the report"
    yield from story_lines(tally.exits, only_at_schedd[-MOST_LINES:], is_whole)


def is_about_one_job(tally: Tally) -> bool:
    jobs = {job_exit["job"] for _, job_exit in tally.exits}
    if tally.schedds:
        if tally.schedds["outcomes"] and not tally.schedds["runs"]:  # They were asked about a window.
            return False
        jobs.update(one["job"] for one in tally.schedds["runs"])
    return len(jobs) == 1 and tally.exit_count == len(tally.exits)


def _story(run: Run, tally: Tally) -> Iterator[Section]:
    if is_about_one_job(tally) and not run.is_verbose:
        story = plain_lines(text.removeprefix("  ") for text in _exits(tally, is_whole=False))
        for cause in tally.causes:
            for one in cause.advice.values():
                story += plain_lines(f"    {command}" for command in run.commands.of(one.fix, one.hosts))
        yield story
        if tally.schedds:
            yield plain_lines(gap_lines(tally.schedds))
        return
    if not tally.exit_count and not tally.schedds:
        yield [Line("No job exit was found.")]
    yield headed("Who killed jobs", tally.killers.lines())
    if tally.schedds:
        yield headed("Outcomes, from the schedds", outcome_lines(tally.schedds))
    yield headed("Job exits", _exits(tally, is_whole=run.is_verbose))


def _work_done(run: Run, tally: Tally) -> Iterator[Section]:
    done = [topic(tally, heading, MOST_LINES) for heading in topics.WORK]
    if any(done):
        yield from done
    elif run.playbook.changes_nodes and not tally.by_status["failed"]:
        verb = "repaired" if run.playbook.repairs else "changed"
        yield [Line(f"Nothing would be {verb}." if run.check_mode else f"Nothing was {verb}.")]


def answer(run: Run, tally: Tally) -> Iterator[Section]:
    if tally.progress:
        yield headed("Progress", progress_lines(tally.progress))
    if run.playbook.explains:
        yield from _story(run, tally)
    yield from _work_done(run, tally)
