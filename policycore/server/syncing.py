"""An engine on a shared metastore that is never behind it, not even by one poll."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from policycore.engine.connecting import connect
from policycore.engine.loading import Options
from policycore.engine.shared.opening import holds_metastore
from policycore.errors import RequestError
from policycore.persistence.redaction import is_server


class Syncing:
    is_shared = True
    has_failed = False

    def __init__(self, url: str, options: Options) -> None:
        if not holds_metastore(url):  # a mistyped path would be served as an empty metastore
            raise RequestError("there is no metastore there: `policycore apply` makes one")
        self.engine = connect(url, audit=options["audit"], evaluator=options["evaluator"])
        self.engine.plan_ahead()
        self._is_remote = is_server(url)
        self._thread = ThreadPoolExecutor(1, "policycore-catch-up")
        self._turn = asyncio.Lock()
        self._not_begun: asyncio.Task[None] | None = None

    def catch_up(self) -> asyncio.Task[None]:
        """It ends once the engine has all that was committed before this call.

        The requests that come while the database is being asked share the next question.
        """
        if self._not_begun is None:
            self._not_begun = asyncio.create_task(self._sync())
        return self._not_begun

    async def _sync(self) -> None:
        async with self._turn:
            self._not_begun = None
            if self._is_remote:
                await asyncio.get_running_loop().run_in_executor(self._thread, self.engine.sync)
            else:  # a local file answers sooner than a thread can be handed the question
                self.engine.sync()

    def close(self) -> None:
        self._thread.shutdown()
        self.engine.close()
