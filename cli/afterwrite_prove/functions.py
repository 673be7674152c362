"""One function as Lambda runs it: a process for each invocation in flight, kept while it lives."""

import json
import sys
import time
import traceback
import uuid
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.process.sandbox import Handler, Sandbox, encoded
from afterwrite_prove.process.takeover import OFFLINE
from afterwrite_prove.process.tasks import Died, Finished, Task


class Function:
    def __init__(self, deployment: Deployment, logical_id: str, *, logs_errors: bool) -> None:
        self._logs_errors = logs_errors
        self.logical_id, self.name = logical_id, deployment.name(logical_id)
        self._arn, self._code = deployment.function_arn(logical_id), deployment.code(logical_id)
        self._settings = deployment.functions[logical_id]
        self._memory = str(self._settings.get("MemorySize", 128))
        runtime = {
            "AWS_LAMBDA_FUNCTION_NAME": self.name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": self._memory,
            "LAMBDA_TASK_ROOT": str(self._code.folder),
        }
        self._variables = encoded(deployment.variables(logical_id) | runtime | OFFLINE)
        self._idle: list[Sandbox] = []
        self._invocations = 0
        self.watches_its_time = False  # it has asked its context how long it has left

    def invocation(self, event: Any, finished: Finished, hops: int) -> Task:
        sandbox = self._idle.pop() if self._idle else Sandbox(self._code, self._variables)
        payload = json.dumps(event)

        def work() -> Any:
            try:
                response = self._load(task, sandbox)(json.loads(payload), self._context(task))
                return json.loads(json.dumps(response, default=_as_lambda_does))
            except Exception:
                if self._logs_errors:
                    traceback.print_exc()
                raise

        def ended(response: Any, error: BaseException | None) -> None:
            if not isinstance(error, Died | SystemExit):
                self._idle.append(sandbox)
            finished(response, error)

        timeout = self._settings["Timeout"]
        task = Task(work, ended, function=self.logical_id, timeout=timeout, hops=hops)
        task.sandbox = sandbox
        return task

    def _load(self, task: Task, sandbox: Sandbox) -> Handler:
        try:
            return sandbox.handler()
        except (BotoCoreError, ClientError):
            raise  # a call made at import, which may go better next time
        except (Exception, SystemExit) as error:
            cause = traceback.format_exception_only(error)
            reason = " ".join(" ".join(cause).split())
            runtime, here = self._settings["Runtime"], "python{}.{}".format(*sys.version_info)
            if isinstance(error, ModuleNotFoundError):
                reason += ". If that is a library, install it here, or use `sam build`'s template."
            elif isinstance(error, SyntaxError | ImportError) and runtime not in (here, "python"):
                reason += f". It is for {runtime}, and this is {here}: install afterwrite-prove "
                reason += "in the project's own environment, and run it from there."
            task.stop_the_world(
                NotLoaded(f"{self.logical_id} did not load ({self._code.handler}): {reason}")
            )

    def _context(self, task: Task) -> SimpleNamespace:
        self._invocations += 1
        seed = f"{self.name} {self._invocations} {time.time()}"

        def milliseconds_left() -> int:
            self.watches_its_time = True
            return int(max(0, task.times_out_at - time.time()) * 1000)

        return SimpleNamespace(
            function_name=self.name,
            function_version="$LATEST",
            invoked_function_arn=self._arn,
            memory_limit_in_mb=self._memory,
            aws_request_id=str(uuid.uuid5(uuid.NAMESPACE_OID, seed)),
            log_group_name=f"/aws/lambda/{self.name}",
            log_stream_name="stream",
            identity=None,
            client_context=None,
            tenant_id=None,
            get_remaining_time_in_millis=milliseconds_left,
        )


def _as_lambda_does(value: object) -> float:
    if not isinstance(value, Decimal):
        raise TypeError(f"Unable to marshal response: {type(value).__name__} is not JSON")
    return float(value)
