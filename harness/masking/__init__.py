"""Keeps secrets, and this machine's paths, out of all that is to be committed or shared."""
