"""Finds names that Slicer, CTK or Qt do not have, in code and forms, without running either."""

import ast
import functools
import re
import sys
import xml.etree.ElementTree as ET

import slicer
import vtk

from Testing.host.catalogue import CLASSES, PYTHON, QT, members

# Python in the application, which no list of C++ members holds.
_SCRIPTED = {"editor", "mrmlScene", "skipTest", "setUp"}
# Designer's names for a layout's margins, which are no properties.
_MARGINS = {"leftMargin", "topMargin", "rightMargin", "bottomMargin"}
_ROOTS = {"slicer", "qt", "ctk", "vtk", "SampleData"}


def form_widgets(form):
    """Map each widget's name in a form's XML to its class."""
    return {each.get("name"): each.get("class") for each in ET.fromstring(form).iter("widget")}


def form_problems(form):
    """List what Slicer's form loader would reject or silently drop."""
    root, classes = ET.fromstring(form), form_widgets(form)
    problems = []
    for element in [*root.iter("widget"), *root.iter("layout")]:
        problems += _element_problems(element)
    wired = set()
    for link in root.iter("connection"):
        sender, signal, receiver, slot = (part.text for part in link[:4])
        if signal not in members(classes.get(sender)).signals:
            problems.append(f"{sender} has no signal {signal}")
        if slot.partition("(")[0] not in members(classes.get(receiver)).methods:
            problems.append(f"{receiver} has no slot {slot}")
        wired.add(receiver)
    selectors = {name for name, kind in classes.items() if kind == "qMRMLNodeComboBox"}
    problems += [f"{name} is never given the scene" for name in selectors - wired]
    return problems + _node_class_problems(each.text or "" for each in root.iter("string"))


def code_problems(source, widgets, own_names):
    """List a file's unknown names. `widgets` are its form's; `own_names` the product's own."""
    tree = ast.parse(source)
    problems = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            path = ast.unparse(node).removeprefix("self.").split(".")
            if not _exists(path, widgets, own_names):
                problems.append(f"line {node.lineno}: {ast.unparse(node)}")
        elif isinstance(node, ast.Call):
            problems += _call_problems(node, widgets)
    texts = [
        n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and type(n.value) is str
    ]
    signals = [text for text in texts if re.fullmatch(r"\w+\([\w,*:]*\)", text)]
    problems += [f"no signal {text}" for text in signals if text not in _all_qt("signals")]
    return problems + _node_class_problems(texts)


def defined_names(source):
    """List the functions, classes and assigned attributes of a file."""
    tree = ast.parse(source)
    return {n.name for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.ClassDef)} | {
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }


def _element_problems(element):
    kind = element.get("class")
    if kind not in CLASSES:
        return [f"no class {kind}"]
    properties = members(kind).properties
    problems = [
        f"{kind} has no writable property {name}"
        for name in (each.get("name") for each in element.findall("property"))
        if name not in _MARGINS and not properties.get(name, {}).get("writable")
    ]
    for value in [*element.findall("property/enum"), *element.findall("property/set")]:
        owner, _, constant = value.text.partition("::")
        if constant not in members(owner).constants:
            problems.append(f"no constant {value.text}")
    return problems


def _node_class_problems(texts):
    classes = [text for text in texts if re.fullmatch(r"vtkMRML\w+Node", text)]
    return [f"no node class {name}" for name in classes if not hasattr(slicer, name)]


def _exists(path, widgets, own_names):
    if path[0] == "ui" and len(path) in (2, 3):
        kind = widgets.get(path[1])
        return kind is not None and (len(path) == 2 or _has(kind, path[2]))
    if path[0] in _ROOTS and all(part.isidentifier() for part in path):
        return _exists_in_module(*path)
    name = path[-1]
    if path[0] in sys.stdlib_module_names:
        return True
    if name.islower() or name.isupper() or name in own_names or name in widgets:
        return True
    # The object's class is unknown, so a name of that style on any class will do.
    return name in (_all_vtk() if name[0].isupper() else _all_camel_case())


def _exists_in_module(root, first, *rest):
    if root in ("qt", "ctk"):
        return first in (QT if root == "qt" else CLASSES) and all(_has(first, n) for n in rest[:1])
    if root == "SampleData":
        listed = PYTHON[root]["classes"]
        return first in listed and all(name in listed[first] for name in rest[:1])
    if root == "vtk" or first.startswith("vtk") or first in ("mrmlScene", "modules"):
        return functools.reduce(_step, [first, *rest], vtk if root == "vtk" else slicer) is not None
    if first == "app":
        return all(_has("qSlicerApplication", name) for name in rest[:1])
    module = PYTHON.get(f"slicer.{first}")
    return module is not None and all(
        n in module["functions"] | module["classes"] for n in rest[:1]
    )


def _step(owner, name):
    return getattr(owner, name, None)


def _has(kind, name):
    listed = members(kind)
    return name in listed.properties or name in listed.methods or name in listed.constants


def _call_problems(call, widgets):
    path = ast.unparse(call.func).removeprefix("self.").split(".")
    if path[0] == "ui" and len(path) == 3 and path[2] in members(widgets.get(path[1])).properties:
        return [f"line {call.lineno}: {path[2]} is a property, and cannot be called"]
    if path == ["on"] and isinstance(call.args[1], ast.Constant):
        kind = widgets.get(ast.unparse(call.args[0]).rpartition("ui.")[2])
        known = kind is None or call.args[1].value in members(kind).signals
        return [] if known else [f"line {call.lineno}: {kind} has no {call.args[1].value}"]
    allowed = _parameters(path)
    return [
        f"line {call.lineno}: {path[-1]} takes no {keyword.arg}"
        for keyword in call.keywords
        if allowed is not None and keyword.arg and keyword.arg not in allowed
    ]


def _parameters(path):
    """Return the keywords that a call into the application takes, or None if it is no such call."""
    if path[0] in ("qt", "ctk", "ui"):
        return ()
    if path[0] == "SampleData":
        listed = PYTHON["SampleData"]["classes"].get(path[1], {}).get(path[-1])
    else:
        listed = PYTHON.get(".".join(path[:-1]), {}).get("functions", {}).get(path[-1])
    return None if listed is None else [name.rstrip("=") for name in listed]


@functools.cache
def _all_qt(kind):
    return {name for class_name in CLASSES for name in getattr(members(class_name), kind)}


@functools.cache
def _all_camel_case():
    classes = [each for module in PYTHON.values() for each in module["classes"].values()]
    return _SCRIPTED.union(_all_qt("properties"), _all_qt("methods"), *classes)


@functools.cache
def _all_vtk():
    found = [getattr(module, name) for module in (slicer, vtk) for name in dir(module)]
    return {name for each in found if isinstance(each, type) for name in vars(each)}
