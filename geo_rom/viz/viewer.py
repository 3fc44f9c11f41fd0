"""The browser viewer's server: trame on the loopback address, in a thread of its own."""

import asyncio
import os
import threading
import uuid
from concurrent.futures import Future
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

from aiohttp import web

from geo_rom.errors import InputError
from geo_rom.viz import wire
from geo_rom.viz.explorer import Controls, Explorer

if TYPE_CHECKING:
    from geo_rom import MeshDataset, Surrogate

EXCHANGER = files("geo_rom.viz") / "exchanger"
"""A data folder with a trained model.rom in it."""
_HOST = "127.0.0.1"
# Vue compiles its templates in the page, which needs eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


def view(
    rom: "Surrogate | None" = None, data: "MeshDataset | None" = None, *, port: int = 0
) -> "Viewer":
    """Start a viewer and return at once. With no model, it shows the shipped heat exchanger."""
    if rom is None:
        from geo_rom import load

        rom = load(str(EXCHANGER / "model.rom"))
        data = rom.open(str(EXCHANGER)) if data is None else data
    return Viewer(Explorer(rom, data), port=port)


class Viewer:
    """A running viewer at `url`. A notebook shows it in place, and `close` or `with` stops it."""

    def __init__(self, explorer: Explorer, *, port: int = 0) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"--port is {port}. Give up to 65535, or 0 for any free port.")
        self._server = _application(explorer)
        ready: Future[None] = Future()
        self._server.controller.on_server_ready.add(lambda **_: ready.set_result(None))
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(port, ready)), daemon=True
        )
        self._thread.start()
        try:
            ready.result()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise InputError(f"Cannot use --port {port}: {reason}. Give another, or 0.") from None
        self.url = f"http://{_HOST}:{self._server.port}/"

    async def _serve(self, port: int, ready: Future[None]) -> None:
        self._loop = asyncio.get_running_loop()
        quiet = {"open_browser": False, "show_connection_info": False}
        try:
            await self._server.start(port, True, exec_mode="coroutine", timeout=0, **quiet)
        except Exception as error:
            ready.set_exception(error)

    def wait(self) -> None:
        """Block until the viewer is closed or the program is interrupted."""
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        """Stop serving."""
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._server.stop(), self._loop)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({self.url!r})"

    def _repr_html_(self) -> str:
        return f'<iframe src="{self.url}" style="width:100%;height:640px;border:0"></iframe>'


def _application(explorer: Explorer) -> Any:
    try:
        from trame.app import get_server
        from trame.ui.html import DivLayout
    except ImportError:
        raise InputError(
            "The viewer needs trame. Install geo-rom with its viewer extra, or `pip install trame`."
        ) from None
    os.environ.setdefault("WSLINK_READY_MSG", "")
    server = get_server(f"geo-rom-{uuid.uuid4()}", client_type="vue3")
    # Otherwise trame takes its options, such as the address and folders to serve, from sys.argv.
    options = ["--host", _HOST, "--no-ws-compress"]
    server.cli.parse_known_args = partial(server.cli.parse_known_args, options)
    server.enable_module(
        {
            "serve": {"geo-rom": str(wire.STATIC)},
            "scripts": [
                ("geo-rom/scene.js", {"serial": "1"}),
                ("geo-rom/viewer.js", {"serial": "1"}),
            ],
            "styles": ["geo-rom/scene.css", "geo-rom/viewer.css"],
            "vue_use": ["geoRom"],
        }
    )
    server.state.update({"trame__title": "geo-rom", "setup": explorer.setup()})
    with DivLayout(server) as layout:
        layout.root.add_child('<geo-viewer :setup="setup" />')

    def answer(method: Any, controls: dict[str, Any], *more: str) -> dict[str, Any]:
        try:
            return {"result": method(Controls(**controls), *more)}
        except InputError as error:
            return {"problem": str(error)}

    server.trigger("frame")(partial(answer, explorer.frame))
    server.trigger("download")(partial(answer, explorer.download))
    server.controller.on_server_bind.add(_extend)
    return server


def _extend(site: Any) -> None:
    async def session(request: web.Request) -> web.Response:
        return web.json_response({"sessionURL": f"ws://{request.host}/ws"})

    # The page first asks here where to connect, and logs an error if nothing answers.
    site.app.router.add_post("/paraview/", session)
    site.app.middlewares.append(_own_pages_only)


@web.middleware
async def _own_pages_only(request: web.Request, handler: Any) -> web.StreamResponse:
    """Any site that is open in the same browser can address the port, so name and origin count."""
    own = f"http://{request.host}"
    if request.url.host not in (_HOST, "localhost") or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text=f"Open the viewer at {_HOST} or localhost.")
    response = await handler(request)
    response.headers["Content-Security-Policy"] = _POLICY
    return response
