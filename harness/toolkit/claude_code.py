"""What Claude Code has built in. It keeps growing, so a name that is missing here is never an error by itself."""

from harness.spec.patterns import loosely

GENERAL_PURPOSE = "general-purpose"
READ_ONLY_AGENTS = ("Explore", "Plan")
BUILT_IN_AGENTS = (GENERAL_PURPOSE, *READ_ONLY_AGENTS, "claude", "statusline-setup", "claude-code-guide", "fork")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")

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


_BUILT_IN_LOOSELY = {loosely(name): name for name in BUILT_IN_AGENTS}


def built_in_agent(name: str) -> str | None:
    """The runtime's spelling of a built-in agent."""
    return _BUILT_IN_LOOSELY.get(loosely(name))


def as_boolean(value: object) -> bool | None:
    word = str(value).strip().lower()
    return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else None


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOOLS = _words("""
    Agent Artifact AskUserQuestion Bash CronCreate CronDelete CronList Edit EndConversation EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree Glob Grep KillBash KillShell ListAgents ListMcpResourcesTool LSP Monitor NotebookEdit
    PowerShell PushNotification Read ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage
    SendUserFile ShareOnboardingGuide Skill Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite
    ToolSearch WaitForMcpServers WebFetch WebSearch Workflow Write
""")
RETIRED_TOOLS = {
    "LS": "Glob",
    "MultiEdit": "Edit",
    "NotebookRead": "Read",
    "View": "Read",
    "SlashCommand": "Skill",
    **dict.fromkeys(("BashOutput", "BashOutputTool", "AgentOutputTool"), "TaskOutput"),
    **dict.fromkeys(("TeamCreate", "TeamDelete"), "Agent"),
}
"""Each with the tool that does its work now."""

LISTED_CHARACTERS = 1536
"""How much of a skill's description the model sees."""

MODEL_ALIASES = ("sonnet", "opus", "haiku", "fable", "inherit", "opusplan", "best", "default")

BUILT_IN_SKILLS = _words("""
    batch claude-api code-review dataviz debug deep-research design-sync doctor fewer-permission-prompts init loop
    plugin-authoring run run-skill-generator security-review simplify update-config verify workflow-authoring
""")
BUILT_IN_COMMANDS = BUILT_IN_SKILLS | _words("""
    add-dir advisor agents allowed-tools android app artifacts auto-mode-setup autocompact autofix-pr background bg
    branch btw bug cd checkpoint checkup chrome clear color compact config context continue copy cost design-login
    desktop diff effort exit export fast feedback focus fork goal heapdump help hooks ide import insights
    install-github-app install-slack-app ios keybindings list-agents login logout mcp memory mobile model new
    output-style passes permissions plan plugin powerup privacy-settings proactive quit radio rc recap release-notes
    reload-plugins reload-skills remote-control remote-env rename reset resume review rewind routines sandbox schedule
    scroll-speed settings setup-bedrock setup-vertex share skills stats status statusline stickers stop subtask tasks
    team-onboarding teleport terminal-setup theme tui ultrareview undo upgrade usage usage-credits voice web-setup
    workflows plugins pr-comments ultraplan vim
""")
# Those of Anthropic's own plugins, and of superpowers.
WIDELY_INSTALLED_SKILLS = _words("""
    claude-md-improver code-simplifier docx feature-dev frontend-design mcp-builder pdf pptx skill-creator
    webapp-testing xlsx brainstorming dispatching-parallel-agents executing-plans finishing-a-development-branch
    receiving-code-review requesting-code-review subagent-driven-development systematic-debugging
    test-driven-development using-git-worktrees using-superpowers verification-before-completion writing-plans
    writing-skills
""")

TOOL_EVENTS = _words("PreToolUse PostToolUse PostToolUseFailure PermissionRequest PermissionDenied")
HOOK_EVENTS = TOOL_EVENTS | _words("""
    ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged InstructionsLoaded MessageDisplay
    Notification PostCompact PostModelSwitch PostToolBatch PreCompact PreModelSwitch PreSkillShellCommand SessionEnd
    SessionStart Setup Stop StopFailure SubagentStart SubagentStop TaskCompleted TaskCreated TeammateIdle
    UserPromptExpansion UserPromptSubmit WorktreeCreate WorktreeRemove
""")
PERMISSION_MODES = ("default", "manual", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan")


ATTENDED_FOLDER = "skill-harness-try-"
"""Starts the name of the folder of an attended run, by which its transcript is told from those of real work."""
