"""The run browser: HTTP routes for stored runs. A request names a listed run or file, and never gives a path."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from vla_core.status import Refused
from vla_runs.run_folder import RunFolder

MAX_LISTED_RUNS = 200
MAX_LISTED_EPISODES = 500
MAX_LISTED_GOALS = 3
SERVED_FILES = ("run.json", "summary.json", "episodes.jsonl", "report.html")
# A run may come from anyone. Its files run no script and send no form, so they cannot act as the console's page.
FILE_POLICY = {
    "Content-Security-Policy": "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; media-src 'self'"
}


class RunSummary(BaseModel):
    """The fields of summary.json that the listing shows."""

    episodes: int
    successes: int
    errors: int
    stopped: int = 0
    success_rate: FiniteFloat | None = None
    ci95: tuple[FiniteFloat, FiniteFloat] | None = None
    llm_match: FiniteFloat | None = None
    accuracy: FiniteFloat | None = None


@dataclass(frozen=True)
class RunBrowser:
    """Lists and serves the runs in `folder`."""

    folder: Path
    own: Path | None = None  # the run that this command writes, wherever it is

    def routes(self) -> list[Route]:
        def for_run(respond: Callable[..., Response]) -> Callable[[Request], Response]:
            def endpoint(request: Request) -> Response:
                names = dict(request.path_params)
                run = self._runs().get(names.pop("run"))
                if not run:
                    raise HTTPException(404, "There is no such run.")
                return respond(run, **names)

            return endpoint

        return [
            Route("/api/runs", lambda _: JSONResponse(self._listing())),
            Route("/api/runs/{run}", for_run(_details)),
            Route("/runs/{run}/report.html", for_run(_report)),
            Route("/runs/{run}/videos/{name}", for_run(_video)),
        ]

    def _runs(self) -> dict[str, Path]:
        root = self.folder.resolve()
        found = [path for path in root.glob("*/") if not path.is_symlink()]
        if self.own:
            found.append(self.own)
        return {run.name: run.resolve() for run in found if run.name.isprintable() and _is_run(run)}

    def _listing(self) -> dict[str, Any]:
        runs = sorted(((_modified_at(run), name, run) for name, run in self._runs().items()), reverse=True)
        listed = [{"name": name, "changed": changed, **_overview(run)} for changed, name, run in runs[:MAX_LISTED_RUNS]]
        return {"folder": str(self.folder.resolve()), "total": len(runs), "runs": listed}


def _is_run(run: Path) -> bool:
    with suppress(OSError):
        return (run / "run.json").is_file() and not any((run / name).is_symlink() for name in SERVED_FILES)
    return False


def _modified_at(run: Path) -> float:
    with suppress(OSError):
        return run.stat().st_mtime
    return 0.0


def _overview(run: Path) -> dict[str, Any]:
    try:
        manifest = RunFolder(run).manifest()
        file = run / "summary.json"
        summary = RunSummary.model_validate_json(file.read_text("utf-8-sig")).model_dump() if file.is_file() else None
    except (ValidationError, UnicodeError):
        return {"problem": f"summary.json is damaged. `vla score {run}` writes it again."}
    except (Refused, OSError) as problem:
        return {"problem": str(problem)}
    if manifest is None:
        return {"problem": "The run has been removed."}
    settings = {key: str(manifest.settings.get(key) or "") for key in ("suite", "policy", "goal", "question")}
    if manifest.settings.get("command") == "up":  # it has no goal of its own, but one for each mission
        goals = [record.instruction for record in RunFolder(run).records().values()]
        settings["goal"] = "; ".join(list(dict.fromkeys(reversed(goals)))[:MAX_LISTED_GOALS])
    return settings | manifest.model_dump(include={"track", "authors", "departures"}) | {"summary": summary}


def _details(run: Path) -> Response:
    records = list(RunFolder(run).records().values())
    if all(record.id.startswith("mission-") for record in records):  # their ids are their times
        records.sort(key=lambda record: record.id, reverse=True)
    episodes = [
        record.model_dump(include={"id", "instruction", "steps", "reason"}) | {"outcome": record.shown_outcome}
        for record in records[:MAX_LISTED_EPISODES]
    ]
    details = {"path": str(run), "report": (run / "report.html").is_file(), "episodes": episodes, "total": len(records)}
    return JSONResponse(_overview(run) | details | {"has_bags": any(run.glob("bags/*"))})


def _report(run: Path) -> Response:
    return _file(run, run / "report.html", "text/html")


def _video(run: Path, name: str) -> Response:
    video = next((file for file in run.glob("videos/*.mp4") if file.name == name), None)
    return _file(run, video, "video/mp4")


def _file(run: Path, file: Path | None, media_type: str) -> Response:
    if not (file and file.is_file() and file.resolve().is_relative_to(run)):
        raise HTTPException(404, "The run has no such file.")
    return FileResponse(file, media_type=media_type, headers=FILE_POLICY)
