"""Valuing the requests that wait together, since one house costs nearly as much as thirty."""

import asyncio
import contextlib
import itertools
from concurrent.futures import Executor
from dataclasses import dataclass

from hpnet.server.houses import Record, read_strictly
from hpnet.server.served_model import ServedModel
from hpnet.tables.options import FileOptions
from hpnet.valuation.checks import FEWEST_ROWS
from hpnet.valuation.terms import Terms

_MOST_REQUESTS = 128


@dataclass
class _Job:
    model: ServedModel
    terms: Terms
    records: list[Record]
    answer: asyncio.Future[list[Record]]

    @property
    def batch(self) -> object:
        """Equal for jobs that can be valued as one table. A long one has its units checked."""
        short = len(self.records) < FEWEST_ROWS
        shared = short and self.model.reader.can_share_a_table(self.records)
        return (id(self.model), self.terms) if shared else id(self)


class Batcher:
    """No request waits for company: a batch is whatever arrived while the last was valued."""

    def __init__(self, worker: Executor) -> None:
        self._worker = worker
        self._waiting: list[_Job] = []
        self._running: asyncio.Task[None] | None = None

    async def value(self, model: ServedModel, terms: Terms, records: list[Record]) -> list[Record]:
        """The output columns of each house."""
        if not records:
            return []
        job = _Job(model, terms, records, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        return await job.answer

    async def _run(self) -> None:
        while self._waiting:
            batches: dict[object, list[_Job]] = {}
            for job in self._waiting[:_MOST_REQUESTS]:
                batches.setdefault(job.batch, []).append(job)
            del self._waiting[:_MOST_REQUESTS]
            for jobs in batches.values():
                answers = await asyncio.wrap_future(self._worker.submit(_answers, jobs))
                for job, answer in zip(jobs, answers, strict=True):
                    if job.answer.cancelled():
                        continue
                    if isinstance(answer, Exception):
                        job.answer.set_exception(answer)
                    else:
                        job.answer.set_result(answer)


def _answers(jobs: list[_Job]) -> list[list[Record] | Exception]:
    """If a batch fails, its halves are tried, so that only the request at fault is refused."""
    if len(jobs) == 1:
        try:
            return [_value(jobs, FileOptions())]
        except Exception as error:  # Raised again in the request that it belongs to.
            return [error]
    with contextlib.suppress(Exception):
        # One caller's dates must not decide how another's are read.
        dates = jobs[0].model.valuer.schema.having("date")
        rows = iter(_value(jobs, FileOptions(date_format=dates[0].date_format if dates else None)))
        return [list(itertools.islice(rows, len(job.records))) for job in jobs]
    return _answers(jobs[: len(jobs) // 2]) + _answers(jobs[len(jobs) // 2 :])


def _value(jobs: list[_Job], reading: FileOptions) -> list[Record]:
    model, terms = jobs[0].model, jobs[0].terms
    sent = [record for job in jobs for record in job.records]
    frame = model.reader.frame(model.reader.joined(sent))
    houses, warnings = read_strictly(model.valuer, frame, sent, terms, reading)
    return model.valuer.value(houses, terms, warnings).to_dict("records")
