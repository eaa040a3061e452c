"""The type stubs list exactly the JSON's keys."""

import ast
import json
from pathlib import Path

import sa_jit

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/schema.json").read_text())["$defs"]


def test_the_stubs_follow_the_schema():
    stubs = ast.parse((Path(sa_jit.__file__).parent / "_results.pyi").read_text())
    classes = {node.name: node for node in stubs.body if isinstance(node, ast.ClassDef)}

    def keys(name):
        declared = {line.target.id for line in classes[name].body if isinstance(line, ast.AnnAssign)}
        return declared.union(*(keys(base.id) for base in classes[name].bases))

    described = {name: set(schema["properties"]) for name, schema in SCHEMA.items() if "properties" in schema}
    del described["Refusal"], described["Evaluation"]
    assert {name: keys(name) for name in classes.keys() - {"Record", "Result", "Drawn", "Traced"}} == described
