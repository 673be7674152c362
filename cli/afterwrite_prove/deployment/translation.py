"""A SAM template as plain CloudFormation, by SAM's own translator."""

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from samtranslator.yaml_helper import yaml_parse
from yaml import YAMLError  # type: ignore[import-untyped]

from afterwrite_prove.deployment.code import LOCAL
from afterwrite_prove.deployment.intrinsics import Resolver, as_text
from afterwrite_prove.deployment.loops import unrolled
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import REGION, Json

NESTED = "AWS::CloudFormation::Stack"

_SAM = "AWS::Serverless::"
_TRANSLATED = {"Function", "SimpleTable", "LayerVersion", "Connector"}
# A connector must still know what these are.
_STAND_INS = {
    "StateMachine": "AWS::StepFunctions::StateMachine",
    "Api": "AWS::ApiGateway::RestApi",
    "HttpApi": "AWS::ApiGatewayV2::Api",
    "GraphQLApi": "AWS::AppSync::GraphQLApi",
}
_EVENTS = {"DynamoDB", "SQS", "SNS", "Schedule", "ScheduleV2", "EventBridgeRule", "CloudWatchEvent"}
_ROLLOUT = ("AutoPublishAlias", "DeploymentPreference", "ProvisionedConcurrencyConfig")


def translated(path: Path, parameters: Mapping[str, Any] | None = None) -> Json:
    """The template, with its parameters and conditions left to be filled in. Nothing is fetched.

    `parameters` are needed only where a loop runs over one.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        chosen = (parameters or {}).items() if "Fn::ForEach::" in text else ()
        return _translated(text, tuple((name, as_text(value)) for name, value in chosen))
    except (OSError, ValueError, YAMLError, LookupError, TypeError, AttributeError) as error:
        cause = str(error).replace("<unicode string>", path.name)
        raise NotLoaded(f"The template {path} did not load: {cause}") from None


@cache
def _translated(text: str, chosen: tuple[tuple[str, str], ...]) -> Json:
    template = json.loads(text) if re.match(r'\s*\{\s*"', text) else yaml_parse(text)
    if not isinstance(template, dict) or not isinstance(template.get("Resources"), dict):
        raise ValueError("it has no Resources")
    if "Fn::ForEach::" in text:
        resolver = Resolver(template, dict(chosen))
        template = unrolled(template, resolver.resolve)
        if missing := sorted(resolver.missing):
            raise ValueError(f"a loop needs a value. Set it: --set {missing[0]}=value")
    if not any(each["Type"].startswith(_SAM) for each in template["Resources"].values()):
        return dict(template)
    _prepare(template)
    return _through_sam(template)


def _through_sam(template: Json) -> Json:
    # These are slow to load, and plain CloudFormation does without them.
    from samtranslator.model.exceptions import InvalidDocumentException
    from samtranslator.parser.parser import Parser
    from samtranslator.translator.translator import Translator

    with patch.dict(os.environ, {"AWS_DEFAULT_REGION": REGION}):
        os.environ.pop("AWS_PROFILE", None)
        translator = Translator({}, Parser())
        try:
            return dict(translator.translate(template, {}))
        except InvalidDocumentException as error:
            causes = " ".join(cause.message for cause in error.causes)
            raise ValueError(f"SAM refuses it. {causes}") from None
        finally:
            translator.metrics.publish()  # to nowhere, or it warns on stderr when it is collected


def _prepare(template: Json) -> None:
    """Leave out what the translator would fetch, or would need to have been uploaded."""
    shared = {k: its for k, its in template.get("Globals", {}).items() if k in _TRANSLATED}
    template["Globals"] = shared
    _prepare_code(shared.setdefault("Function", {}), default=None)
    default_code = shared["Function"].pop("CodeUri", _located("."))
    for name, resource in template["Resources"].items():
        kind = resource["Type"].removeprefix(_SAM)
        if kind == "Function":
            _prepare_code(resource.setdefault("Properties", {}), default_code)
        elif kind == "LayerVersion":
            resource["Properties"]["ContentUri"] = _located(resource["Properties"]["ContentUri"])
        elif kind == "Application":
            resource["Type"] = NESTED
            resource["Properties"]["TemplateURL"] = resource["Properties"].pop("Location")
        elif kind != resource["Type"] and kind not in _TRANSLATED:
            template["Resources"][name] = {"Type": _STAND_INS.get(kind, f"Ignored::{kind}")}


def _prepare_code(function: Json, default: Json | None) -> None:
    """Put the code where the translator expects it, and leave out what does not run it."""
    for name in _ROLLOUT:
        function.pop(name, None)
    if "Events" in function:
        events = function["Events"].items()
        function["Events"] = {name: event for name, event in events if event["Type"] in _EVENTS}
    if function.get("PackageType") == "Image":
        function.setdefault("ImageUri", "image")
    elif "CodeUri" in function:
        function["CodeUri"] = _located(function["CodeUri"])
    elif default and "InlineCode" not in function:
        function["CodeUri"] = default


def _located(uri: str | Json) -> Json:
    if isinstance(uri, dict):
        return uri
    return {"Bucket": "remote" if uri.startswith("s3://") else LOCAL, "Key": uri}
