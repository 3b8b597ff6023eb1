import re


def slug(title, separator="-"):
    return separator.join(re.findall(r"[a-z0-9]+", title.lower()))
