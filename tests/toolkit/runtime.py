"""Asks the bundled Claude Code what it loads."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files


class RefusingModel(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_error(401)

    def log_message(self, *_):
        pass


def text_sent_by_the_runtime(project, home, prompt="Hello", flags=()):
    with HTTPServer(("127.0.0.1", 0), RefusingModel) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HOME": str(home),
            "PATH": "/usr/bin:/bin",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [str(files("claude_agent_sdk") / "_bundled/claude"), "-p", prompt, *flags]
        subprocess.run(command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120)
        server.shutdown()
    return "\n".join(text for request in server.requests for text in strings_in(json.loads(request)))


def strings_in(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)]
    return [value] if isinstance(value, str) else []
