"""template.yaml as written, with every condition's resources in it."""

from afterwrite_cli import project

TEMPLATE = project.template()
RESOURCES = TEMPLATE["Resources"]


def of_type(kind):
    return {
        name: resource.get("Properties", {})
        for name, resource in RESOURCES.items()
        if resource["Type"] == kind
    }


FUNCTIONS = {
    name: TEMPLATE["Globals"]["Function"] | own
    for name, own in of_type("AWS::Serverless::Function").items()
}


def events(kind):
    """(function, the event's properties)"""
    return [
        (name, event["Properties"])
        for name, function in FUNCTIONS.items()
        for event in function.get("Events", {}).values()
        if event["Type"] == kind
    ]


def nodes(tree):
    yield tree
    if isinstance(tree, dict | list):
        for inner in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(inner)


def named_in(tree):
    """The resources that are referred to by Ref or GetAtt."""
    references = (n.get("Ref") or n.get("Fn::GetAtt") for n in nodes(tree) if isinstance(n, dict))
    return {name for found in references for name in nodes(found) if name in list(RESOURCES)}


def the_one_in(tree):
    (name,) = named_in(tree)
    return name
