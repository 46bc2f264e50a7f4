"""Which worker a task should run on."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from distributed import Client, Scheduler, SchedulerPlugin


def current_client(client: Client | None) -> Client | None:
    """Return the given client, or else the current one if there is any."""
    if client is not None:
        return client
    try:
        current: Client = Client.current()
    except ValueError:
        return None
    return current


def dealt[Item](items: Sequence[Item], n_hands: int) -> list[Sequence[Item]]:
    """Deal in turn, which mixes the classes of a sorted corpus, and is the same in every fit."""
    return [items[first::n_hands] for first in range(n_hands)]


class _Unpinning(SchedulerPlugin):
    """Frees a task whose preferred workers are gone.

    Dask runs such a task elsewhere only if another worker is there at that moment. It never offers
    the task to one that comes later, so a fit would wait for ever once all had restarted.
    """

    name, idempotent = "mmlr-unpinning", True

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: Any, finish: Any, *args: Any, **kwargs: Any) -> None:
        if finish == "no-worker" and self._scheduler.tasks[key].loose_restrictions:
            self._scheduler.set_restrictions({key: None})


class Workers:
    """The workers present at the start, numbered. Dask moves a task if its worker is gone."""

    def __init__(self, client: Client, at_most: int) -> None:
        self.client = client
        client.register_plugin(_Unpinning())
        self._threads: dict[str, int] = client.nthreads()
        self._addresses = sorted(self._threads)[:at_most]

    def __len__(self) -> int:
        return max(1, len(self._addresses))  # an adaptive cluster starts one when it has tasks

    def n_threads(self, number: int) -> int:
        return self._threads[self._addresses[number]] if self._addresses else 1

    def submit(
        self, number: int | None, name: str, function: Callable[..., Any], *futures: Any
    ) -> Any:
        """With no number, any worker of the cluster will do."""
        key = f"mmlr-{name}-{uuid.uuid4().hex}"
        return self.client.submit(function, *futures, key=key, **self._preferring(number))

    def compute(self, number: int, delayed: Any) -> Any:
        return self.client.compute(delayed, **self._preferring(number))

    def persist(self, number: int, delayed: Sequence[Any]) -> Any:
        return self.client.persist(list(delayed), **self._preferring(number))

    def _preferring(self, number: int | None) -> dict[str, Any]:
        if number is None or not self._addresses:
            return {}
        return {"workers": [self._addresses[number]], "allow_other_workers": True}
