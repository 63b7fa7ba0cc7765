"""Past runs. A request names a run or a file from a listing, and never gives a path."""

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

MAX_RUNS, MAX_EPISODES = 200, 500  # listed
READ = ("run.json", "summary.json", "episodes.jsonl", "report.html")
# A run may come from anyone. Its files run no script and send no form, so they cannot speak as the console's page.
FILE_POLICY = {
    "Content-Security-Policy": "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; media-src 'self'"
}


class Summary(BaseModel):
    episodes: int
    successes: int
    errors: int
    success_rate: FiniteFloat | None = None
    ci95: tuple[FiniteFloat, FiniteFloat] | None = None
    llm_match: FiniteFloat | None = None
    accuracy: FiniteFloat | None = None


@dataclass(frozen=True)
class RunBrowser:
    folder: Path
    own: Path | None = None  # the run that this command writes, wherever it is

    def routes(self) -> list[Route]:
        def about(answer: Callable[..., Response]) -> Callable[[Request], Response]:
            def endpoint(request: Request) -> Response:
                names = dict(request.path_params)
                if not (run := self._runs().get(names.pop("run"))):
                    raise HTTPException(404, "There is no such run.")
                return answer(run, **names)

            return endpoint

        return [
            Route("/api/runs", lambda _: JSONResponse(self._listing())),
            Route("/api/runs/{run}", about(_details)),
            Route("/runs/{run}/report.html", about(lambda run: _file(run, run / "report.html", "text/html"))),
            Route("/runs/{run}/videos/{name}", about(_video)),
        ]

    def _runs(self) -> dict[str, Path]:
        root = self.folder.resolve()
        found = [*(path for path in root.glob("*/") if not path.is_symlink()), *filter(None, [self.own])]
        return {run.name: run.resolve() for run in found if run.name.isprintable() and _is_run(run)}

    def _listing(self) -> dict[str, Any]:
        runs = sorted(((_changed(run), name, run) for name, run in self._runs().items()), reverse=True)
        listed = [{"name": name, "changed": changed, **_overview(run)} for changed, name, run in runs[:MAX_RUNS]]
        return {"folder": str(self.folder.resolve()), "total": len(runs), "runs": listed}


def _is_run(run: Path) -> bool:
    with suppress(OSError):
        return (run / "run.json").is_file() and not any((run / name).is_symlink() for name in READ)
    return False


def _changed(run: Path) -> float:
    with suppress(OSError):
        return run.stat().st_mtime
    return 0.0


def _overview(run: Path) -> dict[str, Any]:
    try:
        manifest, file = RunFolder(run).manifest(), run / "summary.json"
        summary = Summary.model_validate_json(file.read_text("utf-8-sig")).model_dump() if file.is_file() else None
    except (ValidationError, UnicodeError):
        return {"problem": f"summary.json is damaged. `vla score {run}` writes it again."}
    except (Refused, OSError) as problem:
        return {"problem": str(problem)}
    if manifest is None:
        return {"problem": "The run has been removed."}
    settings = {key: str(manifest.settings.get(key) or "") for key in ("suite", "policy", "goal", "question")}
    return settings | manifest.model_dump(include={"track", "authors", "departures"}) | {"summary": summary}


def _details(run: Path) -> Response:
    records = list(RunFolder(run).records().values())
    shown = {"id", "instruction", "outcome", "steps", "reason"}
    episodes = [record.model_dump(include=shown) for record in records[:MAX_EPISODES]]
    facts = {"path": str(run), "report": (run / "report.html").is_file(), "episodes": episodes, "total": len(records)}
    return JSONResponse(_overview(run) | facts)


def _video(run: Path, name: str) -> Response:
    return _file(run, next((file for file in run.glob("videos/*.mp4") if file.name == name), None), "video/mp4")


def _file(run: Path, file: Path | None, kind: str) -> Response:
    if not (file and file.is_file() and file.resolve().is_relative_to(run)):
        raise HTTPException(404, "The run has no such file.")
    return FileResponse(file, media_type=kind, headers=FILE_POLICY)
