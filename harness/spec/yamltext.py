"""Writes YAML for users to read and edit."""

import yaml


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML falls back to quotes where a block can't hold the text. The other line breaks need escapes.
        style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text.rstrip("\n") else None
        style = '"' if text.endswith("\n\n") or (text.endswith("\n") and not style) else style
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=float("inf"))


def scalar(text: str) -> str:
    """YAML for a text, on one line, and quoted only if it has to be."""
    style = None if text.isprintable() else '"'
    return yaml.safe_dump([text], default_style=style, allow_unicode=True, width=float("inf"))[2:].rstrip("\n")


def flow(value: object) -> str:
    """YAML for a mapping, on one line."""
    text = yaml.dump(
        value, Dumper=_Dumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=float("inf")
    )
    return text.rstrip("\n")
