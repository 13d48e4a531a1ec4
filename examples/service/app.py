"""An HTTP service for a saved recommender, which reloads the model when its file is replaced.

    pip install fastapi uvicorn
    python app.py shop.inshi
    curl http://127.0.0.1:8000/recommendations --json '{"users": ["ann"], "n": 3}'

To deploy a new model, save it to the same path. The service has no authentication and no limit on
a request's size, so put it behind a proxy that has them.
"""

import argparse
import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import uvicorn
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field, StrictInt

import inshi

logger = logging.getLogger("uvicorn.error")

type Id = StrictInt | str


class RecommendationRequest(BaseModel, extra="forbid"):
    users: Annotated[list[Id], Field(min_length=1, max_length=1000)]
    n: Annotated[int, Field(ge=1, le=100)] = 10
    allowed: list[Id] | None = None
    blocked: list[Id] | None = None


class Deployment(NamedTuple):
    """A model with its version. A request reads both at once, so a reload cannot mix them."""

    model: Any
    version: str


class ModelFile:
    """The last usable model that a path has held."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.deployment = self.load_deployment()
        #: Why the file's present content is not being served, or None.
        self.error: str | None = None
        self._attempted_version: str | None = self.deployment.version

    def get_version(self) -> str:
        status = self.path.stat()
        return f"{status.st_mtime_ns:x}-{status.st_size:x}-{status.st_ino:x}"

    def load_deployment(self) -> Deployment:
        version = self.get_version()
        model = inshi.load(self.path)
        if self.get_version() != version:
            raise OSError(f"{self.path} changed while it was being read")
        if not hasattr(model, "recommend"):
            raise ValueError(f"{self.path} holds a {type(model).__name__}, not a recommender")
        model.set_params(n_jobs=1)  # concurrent requests already occupy the cores
        model.recommend(model.user_ids_[:1])  # builds the search index before any request waits
        return Deployment(model, version)

    def reload_if_changed(self) -> None:
        """Serve the file's new model. If it is unusable, keep the previous one."""
        version = None
        try:
            version = self.get_version()
            if version == self._attempted_version:
                return
            self.deployment = self.load_deployment()
            self.error = None
            logger.info("Serving version %s", self.deployment.version)
        except (OSError, ValueError, MemoryError) as error:
            if str(error) != self.error:
                logger.error("Keeping version %s: %s", self.deployment.version, error)
            self.error = str(error)
        self._attempted_version = version


def convert_to_strings(ids: list[Id] | None) -> list[str] | None:
    """JSON may mix numbers and strings in one list. A model reads "7" as the id 7."""
    return None if ids is None else list(map(str, ids))


def create_app(path: Path, reload_interval_seconds: float = 1) -> FastAPI:
    model_file = ModelFile(path)

    async def watch_file() -> None:
        while True:
            await asyncio.sleep(reload_interval_seconds)
            await asyncio.to_thread(model_file.reload_if_changed)

    @contextlib.asynccontextmanager
    async def run_watcher(app: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(watch_file())
        yield
        task.cancel()

    app = FastAPI(title="inshi", lifespan=run_watcher)

    # FastAPI runs a plain function on a pool of threads, and inshi releases the GIL as it ranks.
    @app.post("/recommendations")
    def recommend_items(request: RecommendationRequest) -> dict[str, Any]:
        model, version = model_file.deployment
        try:
            top = model.recommend(
                convert_to_strings(request.users),
                request.n,
                allowed=convert_to_strings(request.allowed),
                blocked=convert_to_strings(request.blocked),
            )
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        lists: list[list[dict[str, Any]]] = [[] for _ in request.users]
        columns = (column.tolist() for column in (top.query, top.item, top.score, top.fallback))
        for query, item, score, fallback in zip(*columns, strict=True):
            lists[query].append({"item": item, "score": score, "fallback": fallback})
        return {"version": version, "recommendations": lists}

    @app.get("/health")
    def get_health() -> dict[str, str | None]:
        model, version = model_file.deployment
        return {"model": type(model).__name__, "version": version, "error": model_file.error}

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve a saved recommender over HTTP.")
    parser.add_argument("model", type=Path)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    uvicorn.run(create_app(arguments.model), host=arguments.host, port=arguments.port)
