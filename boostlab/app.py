"""The server of `boostlab --app`: Voila, behind a token, with a kernel for each visitor that outlasts their page."""

import threading
import webbrowser
from html import escape
from pathlib import Path
from typing import Any

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.ioloop import IOLoop
from tornado.web import authenticated
from traitlets import Dict
from traitlets.config import Config
from voila.app import Voila
from voila.shutdown_kernel_handler import VoilaShutdownKernelHandler
from voila.tornado.handler import TornadoVoilaHandler

KEPT_HOURS = 12  # how long a visitor's work waits for them once their page has closed

_VISITOR = "Visitor"  # a header that the server writes; Voila hands it to the kernel manager as HTTP_VISITOR
# Voila's page asks a public host for icon styles, which the panel does not use.
_POLICY = "frame-ancestors 'self'; style-src 'self' 'unsafe-inline' blob: data:"


class _Page(TornadoVoilaHandler):
    @authenticated
    async def get(self, path: str | None = None) -> None:
        self.request.headers[_VISITOR] = self.current_user.username  # random, and kept in the signed login cookie
        await super().get(path)


class _Leaving(VoilaShutdownKernelHandler):
    """Voila's page asks for its kernel to be ended whenever it unloads, and a reload is an unloading."""

    @authenticated
    def post(self, kernel_id: str) -> None:
        self.set_status(204)


class _Kernels(AsyncMappingKernelManager):
    """Gives a visitor who comes back the kernel that holds their work."""

    by_visitor = Dict()

    async def start_kernel(self, *args: Any, **options: Any) -> str:  # type: ignore[override]  # only one parent is async
        visitor = options["env"][f"HTTP_{_VISITOR.upper()}"]
        if self.by_visitor.get(visitor, "") not in self:
            self.by_visitor[visitor] = await super().start_kernel(*args, **options)
        return self.by_visitor[visitor]


class _App(Voila):
    def init_handlers(self) -> list[tuple[object, ...]]:
        ours = {TornadoVoilaHandler: _Page, VoilaShutdownKernelHandler: _Leaving}
        return [(route, ours.get(handler, handler), *rest) for route, handler, *rest in super().init_handlers()]

    def listen(self) -> None:
        IOLoop.current().add_callback(self._announce)  # by then the port is settled
        super().listen()

    @property
    def address(self) -> str:
        return f"{self.connection_url}?token={self.identity_provider.token}"

    def _announce(self) -> None:
        print(f"boostlab is running at {self.address}\nPress Ctrl-C to stop it.", flush=True)

    def launch_browser(self) -> None:
        """Voila's own leaves out the token. It goes through a private file, as anyone can list a command line."""
        page = Path(self.connection_dir, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0;url={escape(self.address)}">', encoding="utf-8")
        threading.Thread(target=webbrowser.open_new_tab, args=[page.as_uri()], daemon=True).start()


def serve(notebook: Path, port: int | None, open_browser: bool) -> None:
    """Serve a notebook on this machine, until Ctrl-C."""
    config = Config()
    config.Voila.update(ip="127.0.0.1", auto_token=True, open_browser=open_browser, log_level="WARN")
    config.Voila.update({"port": port} if port else {})
    config.Voila.tornado_settings = {"allow_remote_access": False, "headers": {"Content-Security-Policy": _POLICY}}
    config.VoilaConfiguration.update(
        file_allowlist=["(?!)"], http_header_envs=[_VISITOR], multi_kernel_manager_class=_Kernels
    )
    config.MappingKernelManager.cull_idle_timeout = KEPT_HOURS * 3600
    app = _App(config=config)
    app.initialize([str(notebook)])
    app.start()
