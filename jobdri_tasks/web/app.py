"""The HTTP application."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException

from jobdri_tasks.observe import pulse
from jobdri_tasks.settings import Settings
from jobdri_tasks.web import applicant, records, runs, tasks
from jobdri_tasks.web.answers import problem
from jobdri_tasks.web.front import Front
from jobdri_tasks.web.health import Watch
from jobdri_tasks.web.scrape import Scrape
from jobdri_tasks.web.service import Service


def create_app(service: Service) -> FastAPI:
    """The API and the applicant's page."""
    app = FastAPIOffline(  # the usual docs page, where people paste their keys, runs a script from a CDN
        title="JobDri worker",
        version="1",
        redoc_url=None,
        redirect_slashes=False,  # behind a TLS proxy, the redirect would send a key or a link over plain HTTP
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # FastAPI's own would record a link's path
    )
    app.state.service = service
    app.add_middleware(Front, service=service)
    for router in (runs.router, tasks.router, records.audit_router, records.events_router, applicant.router):
        app.include_router(router)

    async def refuse(request: Request, error: Exception) -> Response:
        return problem(error, request.state.request_id)

    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    return app


def add_operations(app: FastAPI, settings: Settings, watch: Watch) -> None:
    registry = CollectorRegistry()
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
