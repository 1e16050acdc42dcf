"""The HTTP application."""

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import pulse
from jobdri_tasks.settings import Settings
from jobdri_tasks.web.health import Watch
from jobdri_tasks.web.scrape import Scrape


def create_app(settings: Settings, db: Database) -> FastAPI:
    app = FastAPI(title="JobDri worker", version="1")
    watch, registry = Watch(settings, db), CollectorRegistry()
    registry.register(Scrape(pulse.folder(settings), watch))

    @app.get("/health", tags=["operations"])
    async def health() -> JSONResponse:
        """503, with the causes, while the broker, the database or a consumer is gone."""
        if problems := watch.problems():
            return JSONResponse({"status": "unavailable", "service": settings.app_name, "problems": problems}, 503)
        return JSONResponse({"status": "ok", "service": settings.app_name})

    @app.get("/live", tags=["operations"])
    async def live() -> dict[str, str]:
        """200 for as long as this process answers, whatever its dependencies do."""
        return {"status": "ok", "service": settings.app_name}

    @app.get("/metrics", tags=["operations"])
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app
