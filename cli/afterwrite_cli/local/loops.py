"""Write out a template's `Fn::ForEach` loops, so that later steps see plain resources."""

import json
from collections.abc import Mapping
from typing import Any

from afterwrite_cli.local.home import ACCOUNT, REGION, STACK_NAME
from afterwrite_cli.output import Refusal

_TRANSFORM = "AWS::LanguageExtensions"
_PSEUDO_PARAMETERS = {
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::Region": REGION,
    "AWS::StackName": STACK_NAME,
    "AWS::URLSuffix": "amazonaws.com",
}


def expanded(template: dict[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    """Return a copy of the template with each loop run. A loop may go over a parameter's value."""
    template = dict(json.loads(json.dumps(template)))  # this also parts what YAML aliases joined
    if _TRANSFORM not in str(template.get("Transform")):
        if any(name.startswith("Fn::ForEach") for name in template["Resources"]):
            raise Refusal(f"Fn::ForEach needs {_TRANSFORM} first in the template's Transform.")
        return template

    # Slow to import, and few templates need it.
    from samcli.lib.cfn_language_extensions.exceptions import InvalidTemplateException
    from samcli.lib.cfn_language_extensions.sam_integration import process_template_for_sam_cli

    try:
        return dict(process_template_for_sam_cli(template, {**_PSEUDO_PARAMETERS, **values}))
    except InvalidTemplateException as error:
        raise Refusal(f"The template's {_TRANSFORM} cannot be applied: {error}") from None
