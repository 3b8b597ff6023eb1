"""The seven structural checks of Claude Code Game Studios, which `--preset studio` adds."""
