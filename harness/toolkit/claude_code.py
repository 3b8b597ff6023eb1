"""What Claude Code has built in. It keeps growing, so a name that is missing here is never an error by itself."""

GENERAL_PURPOSE = "general-purpose"
BUILT_IN_AGENTS = (GENERAL_PURPOSE, "Explore", "Plan", "claude", "statusline-setup", "claude-code-guide", "fork")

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


def loosely(agent_type: str) -> str:
    """The Agent tool matches a type in any case, and with any separators."""
    return agent_type.lower().replace("-", "").replace("_", "").replace(" ", "")


_BUILT_IN_LOOSELY = {loosely(name): name for name in BUILT_IN_AGENTS}


def built_in_agent(name: str) -> str | None:
    """The runtime's spelling of a built-in agent."""
    return _BUILT_IN_LOOSELY.get(loosely(name))


def as_boolean(value: object) -> bool | None:
    word = str(value).strip().lower()
    return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None
