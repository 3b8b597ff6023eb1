"""Layers 1 to 3: a toolkit in, findings out.

A rule is a file in the folder of its layer, and is named after that file. It has a docstring, which is its
explanation for users; `SEVERITY`; and `check(subject)`, which yields a `Problem` for each thing that is wrong.
It may also set `LAYER`, `GROUPED` and `FIXED_BECAUSE`, which `catalogue.Rule` describes.
A file whose name starts with an underscore is no rule. After changing a docstring, run `make generate`.
"""
