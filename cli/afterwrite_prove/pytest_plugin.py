"""The `deploy` fixture. pytest loads this in every run, so it imports nothing until it is used."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from afterwrite_prove.world import World


@pytest.fixture
def deploy(request: pytest.FixtureRequest) -> Iterator[Callable[..., "World"]]:
    """`deploy(template, parameters)` gives a World: that project, running in this process.

    The template defaults to the nearest one in or above the test's folder.
    """
    from afterwrite_prove.deployment.deployment import Deployment
    from afterwrite_prove.templates import project_in
    from afterwrite_prove.world import World

    nearest = next(filter(None, map(project_in, request.path.parents)), Path("template.yaml"))

    with ExitStack() as stack:

        def deployed(
            template: Path | str = nearest,
            parameters: Mapping[str, Any] | None = None,
            *,
            tables: Mapping[str, str] | None = None,
            feeds: Mapping[str, str] | None = None,
            variables: Mapping[str, str] | None = None,
            **options: Any,
        ) -> World:
            stack.close()  # a second deployment replaces the first
            deployment = Deployment(
                template, parameters, tables=tables, feeds=feeds, variables=variables
            )
            return stack.enter_context(World(deployment, **options))

        yield deployed
