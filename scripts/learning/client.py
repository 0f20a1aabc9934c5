"""The requests that the review page makes, to a server in this process."""

import json
import queue
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from typing import Any


class Client:
    def __init__(self, serve: Callable[[Callable[[str], None]], None]) -> None:
        """`serve(on_ready)` runs until the process ends."""
        addresses: queue.Queue[str] = queue.Queue()
        threading.Thread(target=serve, args=(addresses.put,), daemon=True).start()
        self.address = addresses.get(timeout=300)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, name: str, **query: str) -> Any:
        return json.load(self._opener.open(f"{self.address}api/{name}?{urllib.parse.urlencode(query)}"))

    def post(self, name: str, **body: Any) -> Any:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.address}api/{name}", json.dumps(body).encode(), headers)
        return json.load(self._opener.open(request))

    def wait(self, after_lesson: Any = ()) -> dict[str, Any]:
        """Until every photo has its suggestions, from a lesson other than the given one."""
        while (status := self.get("status"))["waiting"] or status["lesson"] == after_lesson:
            if status["error"]:
                raise RuntimeError(status["error"])
            time.sleep(0.2)
        return status

    def learn(self) -> dict[str, Any]:
        before = self.get("status")["lesson"]
        self.post("learn")
        return self.wait(before)["lesson"]
