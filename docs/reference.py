"""Write commands.md and api.md from the code: python -m docs.reference"""

import inspect
import re
from pathlib import Path

from typer.main import get_command

import fewlabels as fl
from fewlabels.cli.app import COMMANDS, app, command

HEADER = "<!-- Written by `python -m docs.reference`: edit the code, not this page. -->"
EXIT_CODES = """\
| Exit code | Meaning |
|---|---|
| 0 | Done, or `check` or `trend --worse-by` passed |
| 1 | A fault in fewlabels |
| 2 | Bad usage or input; the study is unchanged |
| 3 | One of those is undecided |
| 4 | One of those failed |

`--json` prints what is undefined or infinite as `null`.

A `<list[str]>` may be repeated, or have commas between its values. A value that has a comma needs
double quotes within the shell's: `--slices '"Paris, TX",Rome'`."""


def commands():
    root = get_command(app).make_context(
        "fewlabels", [], resilient_parsing=True, terminal_width=100
    )
    parts = [HEADER, "# Commands", EXIT_CODES]
    for name in COMMANDS:
        context = command(name).make_context(name, [], parent=root, resilient_parsing=True)
        parts += [f"## {name}", f"```text\n{context.get_help()}\n```"]
    return "\n\n".join(parts) + "\n"


def entry(heading, name, function):
    signature = inspect.signature(function)
    plain = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    call = signature.replace(parameters=plain, return_annotation=signature.empty)
    text = re.sub(r"\n {8}", " ", inspect.getdoc(function))
    text = re.sub(r"\n?Args:\n", "\n", text)
    text = re.sub(r"^ {4}(\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"\n {4}", " ", text)
    return [f"{heading} {name}", f"`{name}{call}`", text]


def inherited(member):
    return {"to_dict": member.to_dict} if hasattr(member, "to_dict") else {}


def api():
    parts = [HEADER, "# Python reference", "Only these names are public: `import fewlabels as fl`."]
    members = {name: getattr(fl, name) for name in fl.__all__}
    for name, member in sorted(members.items(), key=lambda item: inspect.isclass(item[1])):
        if not inspect.isclass(member):
            parts += entry("##", name, member)
            continue
        parts += [f"## {name}", inspect.getdoc(member)]
        if fields := getattr(member, "__dataclass_fields__", None):
            public = [field for field in fields if not field.startswith("_")]
            parts.append(f"Fields: {', '.join(f'`{field}`' for field in public)}.")
        for method_name, method in (inherited(member) | vars(member)).items():
            if inspect.isfunction(method) and not method_name.startswith("_") and method.__doc__:
                parts += entry("###", f"{name}.{method_name}", method)
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands, "api.md": api}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write())
