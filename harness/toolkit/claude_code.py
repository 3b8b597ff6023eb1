"""What Claude Code has built in. It keeps growing, so a name that is missing here is never an error by itself."""

GENERAL_PURPOSE = "general-purpose"
BUILT_IN_AGENTS = (GENERAL_PURPOSE, "Explore", "Plan", "claude", "statusline-setup", "claude-code-guide", "fork")

BUNDLED_SKILLS = frozenset(
    {
        *("batch", "claude-api", "code-review", "dataviz", "debug", "deep-research", "design-sync", "doctor"),
        *("fewer-permission-prompts", "init", "loop", "plugin-authoring", "run", "run-skill-generator"),
        *("security-review", "simplify", "update-config", "verify", "workflow-authoring"),
    }
)

SKILL_KEYS = frozenset(
    {
        *("name", "description", "license", "compatibility", "metadata", "allowed-tools", "when_to_use"),
        *("argument-hint", "arguments", "disable-model-invocation", "user-invocable", "disallowed-tools"),
        *("model", "effort", "context", "agent", "background", "hooks", "paths", "shell"),
    }
)
AGENT_KEYS = frozenset(
    {
        *("name", "description", "tools", "disallowedTools", "model", "permissionMode", "maxTurns", "skills"),
        *("mcpServers", "hooks", "memory", "background", "effort", "isolation", "color", "initialPrompt"),
        *("omitClaudeMd", "experimental", "autoCompactWindow"),
    }
)

_BUILT_IN_BY_LOWER_CASE = {name.lower(): name for name in BUILT_IN_AGENTS}


def built_in_agent(name: str) -> str | None:
    """The runtime's spelling of a built-in agent, which it finds in any case."""
    return _BUILT_IN_BY_LOWER_CASE.get(name.lower())


def as_boolean(value: object) -> bool | None:
    word = str(value).strip().lower()
    return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None
